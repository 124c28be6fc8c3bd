"""Runs a parser in a child process, so that a crash or a hang fails one file and nothing else.

`multiprocessing` would import the parent's `__main__` in the child, and under Streamlit that is the whole app.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from storage.errors import UserError

T = TypeVar("T")
Progress = Callable[[float], None]

SILENCE_SECONDS = 120.0


class ParserError(UserError):
    pass


def isolated(work: Callable[[Progress], T], on_progress: Progress = lambda _done: None) -> T:
    """Calls `work`, which must be picklable, and ends it once it has reported nothing for SILENCE_SECONDS."""
    command = [sys.executable, "-m", __name__]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd=_ROOT) as child:
        assert child.stdin and child.stdout
        try:
            pickle.dump(work, child.stdin)
            child.stdin.close()
            while True:
                kind, value = _receive(child)
                if kind == "error":
                    raise value
                if kind == "result":
                    return cast(T, value)
                on_progress(value)
        finally:
            child.kill()


_ROOT = Path(__file__).parents[1]


def _receive(child: "subprocess.Popen[bytes]") -> tuple[str, Any]:
    assert child.stdout
    hung = threading.Event()

    def give_up() -> None:
        hung.set()
        child.kill()

    watchdog = threading.Timer(SILENCE_SECONDS, give_up)
    watchdog.daemon = True
    watchdog.start()
    try:
        return cast(tuple[str, Any], pickle.load(child.stdout))
    except (EOFError, pickle.UnpicklingError):
        fault = "stopped responding" if hung.is_set() else "crashed"
        raise ParserError(f"The reader {fault} on this file; save or export it again and add the new copy.") from None
    finally:
        watchdog.cancel()


def _serve() -> None:
    # Whatever a library prints must stay out of the channel.
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(kind: str, value: object) -> None:
        pickle.dump((kind, value), channel)
        channel.flush()

    try:
        send("result", pickle.load(sys.stdin.buffer)(lambda done: send("progress", done)))
    except UserError as error:
        send("error", error)
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        send("error", UserError(f"The file could not be read ({cause}); save or export it again."))


if __name__ == "__main__":
    _serve()
