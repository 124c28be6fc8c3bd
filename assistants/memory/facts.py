"""Tells when two facts are one, and when a new one plainly outdates an old one. Other cases are for the model."""

import re

from knowledge.text import fold
from knowledge.words import words

# A thing that has one value at a time, and that value. Chinese is matched with a space after each character.
_SINGLE = "currency|language|zone|title|address|number|budget|rate|limit|target|end|name"
_CHOSEN = "favou?rite|preferred|default|main|current"
_SINGLE_IN_CHINESE = "货 币|语 言|时 区|职 位|地 址|预 算|名 字"
_FRAMES = [
    re.compile(rf"({frame}) (?!(?:an?|on|in|at|not|very|too|out|under|over) )\S+(?: \S+){{0,{more}}}")
    for frame, more in (
        (r"(?:\S+ ){0,2}(?:(?:lives?|am based|is based) in|works? (?:at|for))", 1),
        (rf"(?:my|user|the user) (?:(?:\S+ ){{0,3}}(?:{_SINGLE})|(?:{_CHOSEN}) \S+(?: \S+)?) is", 1),
        (rf"(?:我|用 户) (?:住 在|(?:\S ){{0,5}}(?:{_SINGLE_IN_CHINESE}|最 喜 欢 的(?: \S){{1,4}}) [是为])", 4),
    )
]


def key(text: str) -> str:
    return " ".join(fold(text).casefold().split()).rstrip(".。!！")


def is_same(one: str, other: str) -> bool:
    return key(one) == key(other)


def is_outdated(old: str, new: str) -> bool:
    frame = _frame(new)
    return frame is not None and frame == _frame(old)


def _frame(text: str) -> str | None:
    plain = " ".join(word for word in words(text.replace(",", "")) if word not in ("now", "currently")).replace(
        "现 在 ", ""
    )
    found = next(filter(None, (frame.fullmatch(plain) for frame in _FRAMES)), None)
    return found[1].removeprefix("the ") if found else None
