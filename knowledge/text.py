"""Text as it is stored and shown (`clean`), and as it is matched (`fold`)."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

# Control characters, lone surrogates, and the marks that PDFium leaves where it joined a hyphenated word.
_UNWANTED = re.compile("[\x00-\x08\x0b-\x1f\x7f\xad\ud800-\udfff\ufeff\ufffe\uffff]")


def clean(text: str) -> str:
    lines = (_UNWANTED.sub("", line).strip() for line in text.split("\n"))
    return "\n".join(filter(None, lines))


def storable(text: str) -> str:
    """A person's own text, without what no database can hold."""
    return re.sub("[\x00\ud800-\udfff]", "", text)


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def page_list(numbers: Sequence[int]) -> str:
    """`page 3` or `pages 1-4, 9`."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    listed = ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)
    return f"page {listed}" if len(numbers) == 1 else f"pages {listed}"
