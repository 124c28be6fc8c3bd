"""Bytes to text."""

import chardet

from knowledge.readers.reading import UnreadableError

# A short file fits many rare code pages, so only those that people still save in are considered.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251"]
_ENCODINGS += ["gb18030", "big5", "cp932", "cp949"]


def decode(content: bytes) -> str:
    encoding = chardet.detect(content, max_bytes=len(content) or 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise UnreadableError("This file is not text; check that its extension is right.")
    return content.decode(encoding, errors="replace")
