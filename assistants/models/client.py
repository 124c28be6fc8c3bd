"""The client for any OpenAI-compatible endpoint."""

import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai
import openai.resources.chat  # or the first reply would import it, on the event loop

from assistants.kernel.events import Reply
from assistants.kernel.model import Message, ModelError, OnText, ReplyCutError
from assistants.models.endpoint import Endpoint
from assistants.models.profiles import Profile
from assistants.models.stream import Assembly


def http_client() -> httpx2.AsyncClient:
    """One for each event loop. A proxy from the environment must not catch models on this machine."""
    direct = dict.fromkeys(("all://127.0.0.1", "all://localhost", "all://[::1]"))
    return httpx2.AsyncClient(mounts=direct, limits=httpx2.Limits(max_connections=None))


@dataclass(frozen=True)
class ChatModel:
    name: str
    profile: Profile
    connect: Callable[[], Awaitable[Endpoint]]  # called for each reply, since the built-in model starts on demand
    http: httpx2.AsyncClient = field(repr=False)
    retries: int = 2

    async def reply(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]], on_text: OnText) -> Reply:
        endpoint = await self.connect()
        body = {**self.profile.request, "messages": messages, **({"tools": tools} if tools else {})}
        chat = _client(endpoint, self.http, self.profile.silence_seconds, self.retries).chat.completions
        assembly = Assembly(on_text)
        with _explained(endpoint):
            # As `extra_body`, the messages skip the client's slow walk over their types.
            async with chat.with_streaming_response.create(
                model=self.name, messages=[], stream=True, stream_options={"include_usage": True}, extra_body=body
            ) as response:
                if not await _read(response.http_response, assembly, endpoint):
                    raise _cut(endpoint)
        return assembly.reply()


async def list_models(endpoint: Endpoint, http: httpx2.AsyncClient) -> list[str]:
    with _explained(endpoint):
        response = await _client(endpoint, http, 15, 0).models.with_raw_response.list()
        return sorted(model["id"].removeprefix("models/") for model in response.http_response.json()["data"] or ())


def _client(endpoint: Endpoint, http: httpx2.AsyncClient, seconds: float, retries: int) -> openai.AsyncOpenAI:
    # Given no key, the client would take OPENAI_API_KEY from the environment and send it to this endpoint.
    return openai.AsyncOpenAI(
        base_url=endpoint.base_url,
        api_key=endpoint.key or "none",
        http_client=http,
        timeout=httpx2.Timeout(seconds, connect=8),
        max_retries=retries,
    )


async def _read(response: httpx2.Response, assembly: Assembly, endpoint: Endpoint) -> bool:
    """Whether the reply arrived whole."""

    def add(data: str | bytes) -> None:
        chunk = json.loads(data)
        if error := chunk.get("error"):
            raise ModelError(f"{_host(endpoint)} reported an error ({_said(error, endpoint)}); try again.")
        assembly.add(chunk)

    if "event-stream" not in response.headers.get("content-type", ""):
        add(await response.aread())
        return assembly.finish_reason is not None
    done = False
    try:
        async for event in httpx2.EventSource(response, max_event_size=None):
            if event.data.strip() == "[DONE]":
                done = True
            elif event.data:
                add(event.data)
    except httpx2.TimeoutException:
        if not (done or assembly.finish_reason):
            raise
    except httpx2.TransportError:
        pass
    return done or assembly.finish_reason is not None


@contextmanager
def _explained(endpoint: Endpoint) -> Iterator[None]:
    host = _host(endpoint)
    try:
        yield
    except (openai.APITimeoutError, httpx2.TimeoutException) as error:
        raise ModelError(f"{host} did not answer in time; check the network and the server, then retry.") from error
    except (openai.APIConnectionError, httpx2.TransportError) as error:
        raise ModelError(f"{host} cannot be reached; check the address, the network and that it is running.") from error
    except openai.APIStatusError as error:
        raise ModelError(_refusal(error, endpoint)) from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{host} does not speak the OpenAI format; its address usually ends in /v1.") from error


def _refusal(error: openai.APIStatusError, endpoint: Endpoint) -> str:
    host, said = _host(endpoint), _said(error.body, endpoint)
    match error.status_code:
        case 401 if not endpoint.key:
            return f"{host} needs an API key; enter one in Settings or set OPENAI_API_KEY."
        case 401:
            return f"{host} refused the API key; correct it in Settings, or in the environment if it is set there."
        case 403:
            return f"{host} denied access ({said}); check the API key and what it may use."
        case 404:
            return f"{host} has no such model or path ({said}); check the model's name and the address."
        case 402 | 429:
            return f"{host} is limiting this account ({said}); wait a while, or check its quota and balance."
        case status if status >= 500:
            return f"{host} is failing (HTTP {status}: {said}); try again later, or choose another model."
        case status:
            return f"{host} refused the request (HTTP {status}: {said}); check the address or choose another model."


def _cut(endpoint: Endpoint) -> ReplyCutError:
    return ReplyCutError(f"The reply from {_host(endpoint)} broke off before its end; try again.")


def _said(body: object, endpoint: Endpoint) -> str:
    """The provider's own words, which sometimes quote the key."""
    text = str(body.get("message", body) if isinstance(body, dict) else body or "no reason given")
    return " ".join((text.replace(endpoint.key, "…") if endpoint.key else text).split())[:200].rstrip(".")


def _host(endpoint: Endpoint) -> str:
    return urlsplit(endpoint.base_url).netloc.rpartition("@")[2]
