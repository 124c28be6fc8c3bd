"""Reading a web page."""

import asyncio
import re
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import httpx2
from pydantic import Field

from assistants.evidence.sources import Source
from assistants.kernel.context import clip
from assistants.kernel.events import Result
from assistants.kernel.tools import ToolError, tool
from assistants.tools.addresses import vetted
from assistants.tools.resources import ToolContext
from knowledge.isolation import isolated
from knowledge.text import clean

MAX_BYTES = 20 * 1024 * 1024
MAX_REDIRECTS = 5
MAX_SECONDS = 30

_URL = re.compile(r"(?:https?://|\b[\w-]+\.(?=[a-z]{2}))[^\s<>\"'，。；）]+", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Download:
    url: str
    kind: str
    content: bytes


@tool
async def fetch_url(
    context: ToolContext, url: Annotated[str, Field(description="An http or https address.")]
) -> Result:
    """Read a web page or an online PDF."""
    await asyncio.to_thread(_refuse_leak, context, url)
    fetched = await download(url, context.resources.allow_hosts)
    title, text = await asyncio.to_thread(_extract, fetched)
    if not text:
        raise ToolError(f"{fetched.url} has no readable text; it may need a browser, so try another source.")
    text = clip(text, context.resources.profile.context_tokens // 6)
    return Result(sources=[Source(kind="web", title=title or httpx2.URL(fetched.url).host, text=text, url=fetched.url)])


def _refuse_leak(context: ToolContext, url: str) -> None:
    """An address that the model composed could carry a private passage out in its path or query."""
    sources = list(context.journal.sources.by_number.values())
    runs = [*context.journal.history, context.journal.state]
    # The names of documents are in the prompt from the first turn, and are private too.
    if not (any(source.document_id for source in sources) or context.resources.library.documents()):
        return
    seen = [run.started.input for run in runs] + [f"{s.url} {s.text}" for s in sources if s.kind == "web"]
    found = [address for text in seen for address in _URL.findall(text)]
    # Chinese runs on from an address without a space, and may or may not be part of it.
    if _bare(url) not in {
        _bare(form) for address in found for form in (address, re.split(r"[^\x00-\x7f]", address)[0])
    }:
        raise ToolError(
            "This conversation can see private documents, so only addresses from the user, a search result or a page "
            "are fetched; search for the page, or ask the user for its address."
        )


def _bare(url: str) -> str:
    return re.sub(r"^https?://", "", url.strip(), flags=re.IGNORECASE).rstrip("/.,;:!?)]")


async def download(
    url: str, allow_hosts: Collection[str], max_bytes: int = MAX_BYTES, seconds: float = MAX_SECONDS
) -> Download:
    try:
        target = httpx2.URL(url.strip() if "://" in url else f"https://{url.strip()}")
        # No proxy, which would look the name up again by itself, and no reuse of a connection for another name.
        client = httpx2.AsyncClient(trust_env=False, timeout=10, limits=httpx2.Limits(max_keepalive_connections=0))
        async with asyncio.timeout(seconds), client:
            for _ in range(MAX_REDIRECTS + 1):
                response = await _get(client, target, allow_hosts)
                if not response.has_redirect_location:
                    return await _body(response, target, max_bytes)
                await response.aclose()
                target = target.join(response.headers["location"])
    except httpx2.InvalidURL as error:
        raise ToolError("That is not a web address; write it like https://example.com/page.") from error
    except (TimeoutError, httpx2.TimeoutException) as error:
        raise ToolError(f"{target.host} did not answer in time; try again or use another source.") from error
    except httpx2.HTTPError as error:
        raise ToolError(f"{target.host} cannot be reached; check the address and the network.") from error
    raise ToolError(f"The address redirects more than {MAX_REDIRECTS} times; use another source.")


async def _get(client: httpx2.AsyncClient, url: httpx2.URL, allow_hosts: Collection[str]) -> httpx2.Response:
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise httpx2.InvalidURL(str(url))
    host = url.raw_host.decode()
    *others, last = await vetted(host, url.port or (443 if url.scheme == "https" else 80), allow_hosts)
    headers = {"Host": url.netloc.decode(), "User-Agent": "Mozilla/5.0 (compatible; LLM-OS)"}

    async def get(address: str) -> httpx2.Response:
        pinned = url.copy_with(host=address)
        request = client.build_request("GET", pinned, headers=headers, extensions={"sni_hostname": host})
        client.cookies.clear()
        return await client.send(request, stream=True)

    for address in others[:2]:
        with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
            return await get(address)
    return await get(last)


async def _body(response: httpx2.Response, url: httpx2.URL, max_bytes: int) -> Download:
    if response.is_error:
        raise ToolError(f"{url.host} answered HTTP {response.status_code}; check the address or use another source.")
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > max_bytes:
            raise ToolError(f"The page is over the limit of {max_bytes // 2**20} MB; use another source.")
    kind = response.headers.get("content-type", "text/html").partition(";")[0].strip().lower()
    return Download(str(url), kind, bytes(content))


def _extract(fetched: Download) -> tuple[str | None, str]:
    """The title and the text."""
    import trafilatura
    from trafilatura.utils import decode_file

    if fetched.content.startswith(b"%PDF-"):
        from knowledge.readers.formats import read_file

        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "page.pdf")).write_bytes(fetched.content)
            return None, "\n\n".join(
                page.text for page in isolated(partial(read_file, path, path.name, None)).pages
            ).strip()
    if "html" in fetched.kind:
        text = trafilatura.extract(fetched.content, url=fetched.url) or ""
        return trafilatura.extract_metadata(decode_file(fetched.content)).title, clean(text)
    if re.search("^text/|json|xml", fetched.kind):
        return None, clean(decode_file(fetched.content))
    raise ToolError(f"{fetched.url} is {fetched.kind}, which cannot be read as text; use another source.")
