"""Calls an embeddings or rerank endpoint."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import httpx2

from knowledge.models.choice import Choice, SearchModelError

T = TypeVar("T")

# For an HTTP client's `mounts`: a proxy from the environment must not catch models on this machine.
DIRECT = dict.fromkeys(("all://127.0.0.1", "all://localhost", "all://[::1]"))


def post(choice: Choice, path: str, body: dict[str, Any], parse: Callable[[Any], T], seconds: float) -> T:
    url = httpx2.URL(f"{choice.url}".removesuffix(path) + path)
    headers = {"Authorization": f"Bearer {choice.key}"} if choice.key else {}
    host = url.netloc.decode()
    try:
        response = _client().post(url, json={"model": choice.name, **body}, headers=headers, timeout=seconds)
        return parse(response.raise_for_status().json())
    except httpx2.HTTPStatusError as error:
        status, wait = error.response.status_code, error.response.headers.get("retry-after", "")
        passing = status == 429 or status >= 500
        remedy = "it is tried again shortly" if passing else "check its address, key and model"
        refusal = SearchModelError(f"{host} answered HTTP {status}, so search goes on without it; {remedy}.")
        if passing:
            refusal.retry_seconds = min(max(float(wait), 1), 600) if wait.isdigit() else 5
        raise refusal from error
    except httpx2.HTTPError as error:
        raise SearchModelError(f"{host} cannot be reached, so search goes on without it; check its address.") from error
    except (ValueError, LookupError, TypeError) as error:
        raise SearchModelError(f"{host} does not answer {path} in the usual format; check its address.") from error


@cache
def _client() -> httpx2.Client:
    return httpx2.Client(mounts=DIRECT)
