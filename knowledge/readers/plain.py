"""Markdown and plain text."""

from pathlib import Path

from knowledge.isolation import Progress
from knowledge.readers.decoding import decode
from knowledge.readers.reading import Reading
from knowledge.readers.sections import add_text, from_markdown
from knowledge.text import clean


def read(path: Path, name: str, _progress: Progress) -> Reading:
    text = decode(path.read_bytes())
    if name.lower().endswith((".md", ".markdown")):
        return from_markdown(text)
    reading = Reading([])
    add_text(reading, clean(text, indented=True))
    return reading
