"""Searching and reading the user's documents."""

import asyncio
import re
import time
from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from assistants.evidence.sources import Source
from assistants.kernel.context import tokens
from assistants.kernel.events import Result
from assistants.kernel.tools import ToolError, tool
from assistants.tools.resources import ToolContext
from knowledge.library import Library
from knowledge.text import page_list
from storage.tables import Document

if TYPE_CHECKING:
    from knowledge.search import Hit

_WAIT_SECONDS = 90
_MAX_PAGES = 12
# Below this share of the question's words, an unrequested search brings only noise.
_RELEVANT = 0.45


@tool
async def search_library(
    context: ToolContext,
    query: Annotated[str, Field(description="Words the passage would hold, with the company, period or subject.")],
    document: Annotated[str, Field(description="A file name, to search that document alone.")] = "",
) -> Result:
    """Search the user's own documents and return the best passages."""
    library = context.resources.library
    within = [(await asyncio.to_thread(library.named, document)).id] if document else []
    return await _search(context, query, within, 0)


async def _search_unasked(context: ToolContext, query: str) -> Result:
    attached = [attachment.id for attachment in context.journal.state.started.attachments]
    return await _search(context, query, attached, 0 if attached else _RELEVANT)


# The search that a small model's run opens with, on the question as it was asked.
search_first = tool(_search_unasked, name=search_library.name)


async def _search(context: ToolContext, query: str, within: Collection[str], coverage: float) -> Result:
    library, profile = context.resources.library, context.resources.profile
    documents = [d for d in await _settled(library) if not within or d.id in within]
    hits = await asyncio.to_thread(library.search, query, profile.passages, profile.passage_size, within)
    if all(hit.coverage < coverage for hit in hits):
        hits = []
    notes = [_why_unread(document) for document in documents if document.status != "ready"][:5]
    if not hits:
        notes.insert(0, "No passage matches." if documents else "The library is empty.")
    return Result(text="\n".join(notes), sources=[passage_source(hit) for hit in hits])


def passage_source(hit: "Hit") -> Source:
    return Source(
        kind="passage",
        title=hit.document,
        text=hit.text,
        context=hit.page_head,
        document_id=hit.document_id,
        page=hit.page,
        start=hit.start,
    )


@tool
async def read_document(
    context: ToolContext,
    document: Annotated[str, Field(description="The file name.")],
    pages: Annotated[str, Field(description='Such as "7" or "3-5, 9". Leave out for the outline and the start.')] = "",
) -> Result:
    """Read whole pages of one of the user's documents, or see its outline."""
    library = context.resources.library
    await _settled(library)
    found = await asyncio.to_thread(library.named, document)
    if found.status != "ready":
        raise ToolError(_why_unread(found))
    wanted = _page_numbers(pages or f"1-{found.pages}", found)
    notes = [f"{found.name} has {found.pages} pages."]
    if not pages:
        notes += [f"{'  ' * (h['level'] - 1)}{h['title']}: page {h['page']}" for h in found.outline if h["level"] < 3][
            :80
        ]
    room = context.resources.profile.context_tokens // 4
    sources: list[Source] = []
    for page in await asyncio.to_thread(library.pages, found.id, wanted):
        room -= tokens(page.text)
        if sources and (room < 0 or len(sources) == _MAX_PAGES):
            notes.append(f"Not shown, ask again for them: {page_list([n for n in wanted if n >= page.number])}.")
            break
        if page.text:
            sources.append(
                Source(
                    kind="passage", title=found.name, text=page.text, document_id=found.id, page=page.number, start=0
                )
            )
    return Result(text="\n".join(notes), sources=sources)


def _page_numbers(pages: str, document: Document) -> list[int]:
    numbers: set[int] = set()
    for first, last in re.findall(r"(\d{1,6})(?:\s*(?:[-–~]|to)\s*(\d{1,6}))?", pages):
        numbers.update(range(max(int(first), 1), min(int(last or first), document.pages) + 1))
    if not numbers:
        raise ToolError(f'{document.name} has pages 1 to {document.pages}; ask for some of them, such as "1-3".')
    return sorted(numbers)


async def _settled(library: Library) -> list[Document]:
    """Gives documents that were just added the time to be read."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        documents = await asyncio.to_thread(library.documents)
        if all(document.status != "reading" for document in documents) or time.monotonic() > deadline:
            return documents
        await asyncio.sleep(0.2)


def _why_unread(document: Document) -> str:
    return f"{document.name} was not searched: {document.error or 'it is still being read.'}"
