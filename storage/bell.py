"""Hands a run's new events to readers in this process. Those in other processes find them by looking."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

Batch = tuple[int, Sequence[str]]  # how many events came before, and these as they were stored


class Bell:
    def __init__(self) -> None:
        self._listeners: dict[Callable[[Batch], object], str] = {}

    @property
    def listeners(self) -> int:
        return len(self._listeners)

    def ring(self, run_id: str, batch: Batch) -> None:
        """From any thread."""
        for give, wanted in self._listeners.copy().items():
            if wanted == run_id:
                with suppress(RuntimeError):  # its loop has closed
                    give(batch)

    @contextmanager
    def listening(self, run_id: str) -> Iterator[asyncio.Queue[Batch]]:
        batches = asyncio.Queue[Batch]()
        self._listeners[give := partial(asyncio.get_running_loop().call_soon_threadsafe, batches.put_nowait)] = run_id
        try:
            yield batches
        finally:
            del self._listeners[give]
