"""Reads a run's events as they are stored, whichever process is carrying it out."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from assistants.kernel.events import Event
from assistants.kernel.state import RunState, fold
from llm_os.service.conversations import Conversations

# Between two looks. A worker in this process rings, and once it has, looking is only for the case that it dies.
_LOOK_SECONDS, _LOOK_WHEN_RUNG_SECONDS = 0.15, 1.0


async def follow(conversations: Conversations, run_id: str, after: int = 0) -> AsyncIterator[tuple[Event, RunState]]:
    """Each event after the cursor, with the state that it leads to, until the run ends or waits for a person."""
    state, pause = None, _LOOK_SECONDS
    with conversations.listening(run_id) as rung:
        while True:
            rung.clear()
            for event in await asyncio.to_thread(conversations.events, run_id, state.seen if state else 0):
                if state:
                    state.apply(event)
                state = state or fold([event])
                if state.seen > after:
                    yield event, state
            assert state
            if state.finished:
                return
            # A waiting run that has been told to stop is about to go on.
            if state.parked and (await asyncio.to_thread(conversations.run, run_id)).status == "waiting":
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await rung.wait()
                    pause = _LOOK_WHEN_RUNG_SECONDS
