"""Tells readers in this process that a run has new events. Those in other processes find out by looking."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial


class Bell:
    def __init__(self) -> None:
        self._listeners: dict[Callable[[], object], str] = {}

    def ring(self, run_id: str) -> None:
        """From any thread."""
        for wake, wanted in self._listeners.copy().items():
            if wanted == run_id:
                with suppress(RuntimeError):  # its loop has closed
                    wake()

    @contextmanager
    def listening(self, run_id: str) -> Iterator[asyncio.Event]:
        rung = asyncio.Event()
        self._listeners[wake := partial(asyncio.get_running_loop().call_soon_threadsafe, rung.set)] = run_id
        try:
            yield rung
        finally:
            del self._listeners[wake]
