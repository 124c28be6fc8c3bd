"""Splits text into search terms, exactly as the index does."""

import re
from typing import Any

import lancedb

from knowledge.text import fold

# Only the icu tokenizer finds the words in Chinese text.
ANALYSIS: dict[str, Any] = {"base_tokenizer": "icu", "stem": True, "remove_stop_words": True}

_POSSESSIVE = re.compile(r"['’]s\b")
_JOINT = re.compile(r"_|(?<=[A-Za-z])(?=\d{2})|(?<=\d{4})(?=[A-Za-z])")
_CHINESE_WRAP = re.compile(r"(?<=[\u3400-\u9fff])\n(?=[\u3400-\u9fff])")


def searchable(text: str) -> str:
    """Parts what the tokenizer keeps together (`FY2023`, `Acme's`) and joins Chinese words that a line end cut."""
    return _JOINT.sub(" ", _POSSESSIVE.sub("", _CHINESE_WRAP.sub("", fold(text))))


def terms(text: str) -> set[str]:
    return {token.text for token in lancedb.tokenize(searchable(text), **ANALYSIS)}
