"""Facts as a `MEMORY.md` file: one to a list item, with its date in a comment."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from markdown_it import MarkdownIt

from storage.tables import MemoryRow

_DATE = re.compile(r"\s*<!-- (\d{4}-\d\d-\d\d) -->$")
_STARTS_BLOCK = re.compile(r"^(?=[^\w\s]|_|\d+[.)] )")
_BULLET = re.compile(r"^[ \t]*(?:[•·●][ \t]*|-(?=[^\x00-\x7f])|\d+、)", re.MULTILINE)


def write_facts(rows: Sequence[MemoryRow]) -> str:
    """A backslash keeps a fact's first character from being read as Markdown."""
    lines = (
        "- "
        + _STARTS_BLOCK.sub(r"\\", row.text)
        + f" <!-- {datetime.fromtimestamp(row.changed_at, UTC):%Y-%m-%d} -->\n"
        for row in reversed(rows)
    )
    return "# Memory\n\n" + "".join(lines)


def read_facts(text: str) -> list[tuple[str, float]]:
    """Each list item, table row or line of a paragraph, after the heading and the items that it stands under."""
    text = _BULLET.sub("- ", re.sub(r"\A---\n.*?\n---\n", "", re.sub(r"\r\n?", "\n", text), flags=re.DOTALL))
    found: list[tuple[str, float]] = []
    heading, above, cells = "", list[str](), list[str]()
    tokens = MarkdownIt().enable("table").parse(text)
    for at, token in enumerate(tokens):
        said: list[str] = []
        if token.type == "list_item_open":
            above.append("")
        elif token.type == "list_item_close":
            above.pop()
        elif token.type == "tr_close":
            said, cells = [": ".join(cells)], []
        elif token.type in ("fence", "code_block") or (token.type == "html_block" and "<!--" not in token.content):
            said = token.content.split("\n")
        elif token.type == "inline":
            match tokens[at - 1].type:
                case "heading_open":
                    heading = "" if tokens[at - 1].tag == "h1" else token.content
                case "td_open":
                    cells.append(token.content)
                case "paragraph_open" if (
                    above and tokens[at + 2].type.endswith("list_open") and _is_label(token.content)
                ):
                    above[-1] = token.content.rstrip(":：")
                case "paragraph_open":
                    said = [token.content.replace("\n", " ")] if above else re.split(r"\n(?![a-z])", token.content)
        found += [_dated(line, [heading, *above]) for line in said if re.search(r"\w", line)]
    return found


def _is_label(text: str) -> bool:
    return text.endswith((":", "：")) or len(text.split()) < 4


def _dated(line: str, under: Sequence[str]) -> tuple[str, float]:
    at = time.time()
    if date := _DATE.search(line := line.strip()):
        with suppress(ValueError):
            line, at = line[: date.start()], min(datetime.fromisoformat(date[1]).replace(tzinfo=UTC).timestamp(), at)
    return ": ".join(filter(None, [*under, line.removeprefix("\\")])), at
