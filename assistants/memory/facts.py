"""Tells when two facts are one, and when a new one plainly outdates an old one. Other cases are for the model."""

import re

from knowledge.text import fold

# Each frame is a thing that has one value at a time, and then that value.
_SINGLE = "currency|language|zone|title|address|number|budget|rate|limit|target|end|name"
_CHOSEN = "favou?rite|preferred|default|main|current"
_SINGLE_IN_CHINESE = "货币|语言|时区|职位|地址|预算|名字"
_NAME = r"(?-i:[A-Z])\S*(?: (?-i:[A-Z])\S*){0,3}"
_VALUE = rf"{_NAME}|(?!(?:an?|on|in|at|not|very|too|out|under|over) )\S+(?: \S+)?"
_FRAMES = [
    re.compile(frame, re.IGNORECASE)
    for frame in (
        rf"((?:\S+ ){{0,2}}(?:(?:lives?|am based|is based) in|works? (?:at|for))) ({_NAME})",
        rf"((?:my|user) (?:(?:\S+ ){{0,3}}(?:{_SINGLE})|(?:{_CHOSEN}) \S+(?: \S+)?) is) ({_VALUE})",
        rf"((?:我|用户)\w{{0,5}}(?:{_SINGLE_IN_CHINESE}|最喜欢的\w{{1,4}})[是为]) ?([^，,；;]{{1,8}})(?<!的)",
        r"((?:我|用户)住在)(\w{2,4})(?<![里上中旁边近起楼寓舍区房])",
    )
]
_FILLER = re.compile(r"(?i)^the |['’]s\b|\b(?:now|currently) |现在")
_REQUEST = re.compile(r"(?:please |请)?(?:remember|note|keep in mind|记住|记下)(?: that)?[ ,:，：]*")


def key(text: str) -> str:
    return " ".join(fold(text).casefold().split()).rstrip(".。!！")


def is_same(one: str, other: str) -> bool:
    return key(one) == key(other)


def is_dictated(fact: str, message: str) -> bool:
    """Whether it is all of a sentence that asks for something to be remembered. A part could mean the opposite."""
    sentences = map(key, re.split(r"(?<=[.!?])\s|[。！？\n]", message))
    return any((asked := _REQUEST.match(each)) and each[asked.end() :] == key(fact) for each in sentences)


def is_outdated(old: str, new: str) -> bool:
    frame = _frame(new)
    return frame is not None and frame == _frame(old)


def _frame(text: str) -> tuple[str, str] | None:
    """Also the kind of value, since "is 5,000" and "is tight" can both hold."""
    plain = _FILLER.sub("", " ".join(fold(text).split()).rstrip(".。!！"))
    if (found := next(filter(None, (frame.fullmatch(plain) for frame in _FRAMES)), None)) is None:
        return None
    return found[1].casefold(), "number" if re.search(r"\d", found[2]) else "name" if found[2][0].isupper() else "word"
