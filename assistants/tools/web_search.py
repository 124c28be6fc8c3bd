"""Searching the web, through SearXNG when one is set and otherwise through ddgs."""

import re
from collections.abc import Iterator
from typing import Annotated

import httpx2
from pydantic import Field

from assistants.evidence.sources import Source
from assistants.kernel.events import Result
from assistants.kernel.tools import ToolError, tool
from assistants.tools.resources import ToolContext
from knowledge.text import clean

Found = tuple[str, str, str]  # title, address, snippet

_UNAVAILABLE = "Web search is unavailable ({}), which does not mean that nothing exists; {}."


@tool
def web_search(context: ToolContext, query: Annotated[str, Field(min_length=1, max_length=400)]) -> Result:
    """Search the web for current or public facts: news, weather, events, people, companies."""
    url, limit = context.resources.searxng_url, context.resources.profile.passages
    found = _searxng(url, query) if url else _ddgs(query)
    sources = [
        Source(kind="web", title=clean(title)[:200] or address, text=clean(snippet)[:800], url=address)
        for title, address, snippet in found
        if address.startswith(("http://", "https://"))
    ]
    return Result(text="" if sources else "The search found nothing; try other words.", sources=sources[:limit])


def _ddgs(query: str) -> Iterator[Found]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        rows = DDGS(timeout=10).text(query, region="cn-zh" if re.search("[\u4e00-\u9fff]", query) else "us-en")
    except DDGSException as error:
        # ddgs says "No results found." for a rate limit too, so an empty answer proves nothing.
        cause = "the search engines gave no answer, as under a rate limit or with no network"
        raise ToolError(_UNAVAILABLE.format(cause, "try again later")) from error
    return ((row["title"], row["href"], row["body"]) for row in rows)


def _searxng(base_url: str, query: str) -> Iterator[Found]:
    url = base_url.rstrip("/").removesuffix("/search") + "/search"
    try:
        response = httpx2.get(url, params={"q": query, "format": "json"}, timeout=20, trust_env=False)
        answer = response.raise_for_status().json()
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        remedy = "allow the json format in its settings" if status == 403 else "try again later"
        raise ToolError(_UNAVAILABLE.format(f"SearXNG answered HTTP {status}", remedy)) from error
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise ToolError(_UNAVAILABLE.format("SearXNG cannot be reached", "check LLM_OS_SEARXNG_URL")) from error
    if not answer.get("results") and answer.get("unresponsive_engines"):
        raise ToolError(_UNAVAILABLE.format("SearXNG's engines did not respond", "try again later"))
    return ((row.get("title") or "", row.get("url") or "", row.get("content") or "") for row in answer["results"])
