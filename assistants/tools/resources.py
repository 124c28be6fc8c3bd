"""What the tools of one run may reach."""

from dataclasses import dataclass
from pathlib import Path

from assistants.kernel.tools import Context
from assistants.models.profiles import Profile
from knowledge.library import Library


@dataclass(frozen=True)
class Resources:
    library: Library  # of the user who owns the run
    profile: Profile
    home: Path  # the data folder, which the sandbox must not see
    searxng_url: str | None = None
    allow_hosts: frozenset[str] = frozenset()


ToolContext = Context[Resources]
