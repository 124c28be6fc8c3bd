"""The limits that both sandboxes keep, and what they return."""

from dataclasses import dataclass

MAX_SECONDS = 30
MAX_MEMORY = 2 * 1024**3
MAX_OUTPUT = 20_000


@dataclass(frozen=True)
class Execution:
    output: str
    fault: str | None = None


TOO_SLOW = "The code was stopped at the time limit; make it do less."
TOO_LOUD = f"The code was stopped for printing over {MAX_OUTPUT:,} bytes; print a summary."
FAILED = "The code failed; read the error and mend it."
