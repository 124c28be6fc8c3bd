"""What a reader returns, and how it fails."""

from dataclasses import dataclass, field

from storage.errors import UserError

MAX_PAGES = 10_000


class UnreadableError(UserError):
    pass


class PasswordNeededError(UnreadableError):
    pass


@dataclass(frozen=True)
class Heading:
    title: str
    page: int
    level: int


@dataclass
class Reading:
    pages: list[str]
    outline: list[Heading] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
