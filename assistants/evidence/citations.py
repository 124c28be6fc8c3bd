"""Finds the citation marks in an answer."""

import re
from collections.abc import Mapping

from assistants.evidence.sources import Source

MARK = re.compile(r"[\[【]\^?(\d{1,4}(?:\s*[,，、]\s*\d{1,4})*)[\]】]")
CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)


def marked(mark: re.Match[str], sources: Mapping[int, Source]) -> list[Source]:
    """Empty unless every number is a source, which keeps a list such as [1, 250] plain text."""
    numbers = [int(number) for number in re.findall(r"\d+", mark[1])]
    return [sources[n] for n in numbers] if all(n in sources for n in numbers) else []


def cited(answer: str, sources: Mapping[int, Source]) -> list[Source]:
    """In the order of first mention."""
    found = {source.n: source for mark in MARK.finditer(CODE.sub("", answer)) for source in marked(mark, sources)}
    return list(found.values())
