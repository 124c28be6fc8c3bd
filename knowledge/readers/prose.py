"""Word, EPUB and HTML files, through MarkItDown."""

from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup
from markitdown import StreamInfo
from markitdown.converters import DocxConverter, EpubConverter, HtmlConverter

from knowledge.isolation import Progress
from knowledge.readers.decoding import decode
from knowledge.readers.reading import Reading
from knowledge.readers.sections import from_markdown

_OPTIONS: dict[str, Any] = {
    "strip": ["a", "b", "strong", "i", "em"],
    "escape_asterisks": False,
    "escape_underscores": False,
}
_FURNITURE = "nav, noscript, template, body > footer, [role=navigation], [role=contentinfo], [hidden]"


def read(path: Path, name: str, _progress: Progress) -> Reading:
    if name.lower().endswith((".docx", ".epub")):
        converter = DocxConverter() if name.lower().endswith(".docx") else EpubConverter()  # type: ignore[no-untyped-call]
        with path.open("rb") as file:
            # The style map keeps reviewers' comments.
            converted = converter.convert(file, StreamInfo(), style_map="comment-reference => ", **_OPTIONS)
    else:
        page = BeautifulSoup(decode(path.read_bytes()), "lxml")
        for element in page.select(_FURNITURE):
            element.extract()
        converted = HtmlConverter().convert_string(str(page), **_OPTIONS)
    return from_markdown(converted.markdown, converted.title)
