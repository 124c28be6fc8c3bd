"""Lets a streaming reply through only as far as the output hooks have passed it."""

import asyncio
import string
from collections.abc import Awaitable, Callable

from assistants.kernel.events import Reply, Scope, TextStreamed
from assistants.kernel.hooks import Moment, screened
from assistants.kernel.journal import Journal
from assistants.kernel.model import OnText

HELD_BACK = 100  # characters, since what a hook objects to may have only begun to arrive
_PAUSE_SECONDS = 0.05


async def gated(stream: Callable[[OnText], Awaitable[Reply]], journal: Journal, scope: Scope) -> Reply:
    """A block ends the stream."""

    def show(text: str, reasoning: str) -> None:
        journal.note(TextStreamed(scope=scope, text=text, reasoning=reasoning))

    if not journal.hooks_at(scope, "output"):
        return await stream(show)
    arrived, seen, shown = ["", ""], ["", ""], ["", ""]

    def hold(*pieces: str) -> None:
        arrived[:] = [so_far + piece for so_far, piece in zip(arrived, pieces, strict=True)]

    async def passed(at: int) -> str:
        # Half a word could be taken for another one.
        if (whole := arrived[at].rstrip(string.ascii_letters + string.digits)) == seen[at]:
            return ""
        seen[at] = whole
        safe = (await screened(journal, scope, Moment("output", whole, partial=True, aside=bool(at or scope))))[
            :-HELD_BACK
        ]
        more = safe[len(shown[at]) :] if safe.startswith(shown[at]) else ""
        shown[at] += more
        return more

    streaming = asyncio.ensure_future(stream(hold))
    try:
        while not (await asyncio.wait([streaming], timeout=_PAUSE_SECONDS))[0]:
            if any(more := [await passed(0), await passed(1)]):
                show(*more)
    finally:
        streaming.cancel()
        await asyncio.gather(streaming, return_exceptions=True)
    reply = streaming.result()
    for name in ("reasoning", "text"):
        if said := getattr(reply, name):
            moment = Moment("output", said, aside=name == "reasoning" or bool(scope))
            setattr(reply, name, await screened(journal, scope, moment))
    return reply
