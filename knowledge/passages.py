"""Cuts a page into passages at line ends. A passage is a pair of offsets into its page's text."""

import math
import re
from collections import Counter
from itertools import pairwise

from knowledge.terms import terms

Span = tuple[int, int]

_LONGEST_LINE = 300
_LINE = re.compile(
    rf"[^\n]{{1,{_LONGEST_LINE}}}(?:$|\n)|[^\n]{{1,{_LONGEST_LINE}}}[ 。；，]|[^\n]{{1,{_LONGEST_LINE}}}"
)


def split(text: str, size: int) -> list[Span]:
    """Passages of about equal length that cover the page."""
    if not text:
        return []
    count = math.ceil(len(text) / size)
    ends = [line.end() for line in _LINE.finditer(text)]
    cuts = {min(ends, key=lambda end: abs(end - len(text) * part / count)) for part in range(1, count)}
    return list(pairwise(sorted({0, len(text), *cuts})))


def best_passage(text: str, weights: dict[str, float], size: int, near: Span | None = None) -> Span:
    """The stretch of whole lines that holds most of the weighted terms, or else the one around `near`."""
    if len(text) <= size:
        return 0, len(text)
    lines = [line.span() for line in _LINE.finditer(text)]
    found = [weights.keys() & terms(text[start:end]) for start, end in lines]
    # Terms that meet in one line mark the answer better than the same terms scattered about.
    strength = [sum(weights[term] for term in line) for line in found]

    def window(first: int) -> range:
        last = first
        while last + 1 < len(lines) and lines[last + 1][1] - lines[first][0] <= size:
            last += 1
        return range(first, last + 1)

    def merit(rows: range) -> tuple[float, float]:
        counts = Counter(term for row in rows for term in found[row])
        peak = max(rows, key=strength.__getitem__)
        score = sum(weights[term] for term in counts) + 2 * strength[peak]
        focus = sum(lines[peak]) / 2 if score or not near else sum(near) / 2
        return round(score, 6), -abs((lines[rows[0]][0] + lines[rows[-1]][1]) / 2 - focus)

    windows = []
    for first in range(len(lines)):
        windows.append(window(first))
        if windows[-1][-1] == len(lines) - 1:
            break
    best = max(windows, key=merit)
    return lines[best[0]][0], lines[best[-1]][1]
