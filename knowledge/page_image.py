"""Draws a page and finds a passage on it. Runs in a child process, like the readers."""

import ctypes
import re
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import pypdfium2 as pdfium
from pypdfium2 import raw

from knowledge.isolation import Progress
from knowledge.readers.drawing import draw
from knowledge.readers.formats import reader_for
from knowledge.readers.pdf import open_pdf
from knowledge.text import clean

_LONG_SIDE_PIXELS = 1900
_GRID = 10_000


@dataclass(frozen=True)
class Box:
    """In fractions of the page as it is shown, from its top left corner."""

    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class PageImage:
    webp: bytes
    width: int
    height: int
    highlights: list[Box]


def draw_page(
    path: Path, name: str, password: str | None, number: int, passage: str, start: int, _: Progress
) -> PageImage | None:
    """None for a format that has no fixed look."""
    if (image := draw(path, name, password, number, _LONG_SIDE_PIXELS)) is None:
        return None
    encoded, highlights = BytesIO(), []
    image.save(encoded, "WEBP", quality=80, method=1)
    if passage and reader_for(path, name) == "pdf":
        with open_pdf(path, password) as document:
            highlights = _locate(document[number - 1], passage, start)
    return PageImage(encoded.getvalue(), image.width, image.height, highlights)


def _locate(page: pdfium.PdfPage, passage: str, start: int) -> list[Box]:
    """Matches line by line and ignores spacing, so that it holds however a reader laid the text out."""
    text_page = page.get_textpage()
    characters = [chr(raw.FPDFText_GetUnicode(text_page, index)) for index in range(text_page.count_chars())]
    indexes = [index for index, character in enumerate(characters) if clean(character)]
    printed = "".join(characters[index] for index in indexes)
    lines = ["".join(line.split()) for line in passage.splitlines()]
    # A row that a reader put together from scattered cells is looked for cell by cell.
    lines = [
        part
        for whole, line in zip(lines, passage.splitlines(), strict=True)
        for part in ([whole] if whole in printed else _cells(line))
    ]
    cursor = printed.find("".join(lines))
    if cursor < 0:
        cursor = sum(index < start for index in indexes)
    boxes = []
    for line in filter(None, lines):
        places = [at for at in (printed.find(line, cursor), printed.rfind(line, 0, cursor + len(line))) if at >= 0]
        if places:
            at = min(places, key=lambda place: abs(place - cursor))
            cursor = at + len(line)
            boxes += _merged([_shown(page, text_page.get_charbox(index, loose=True)) for index in indexes[at:cursor]])
    return boxes


def _cells(line: str) -> list[str]:
    return ["".join(part.split()) for part in re.split(r"(?<!\S)([($]?\d[\d,.]{2,}[)%]?)(?!\S)", line)]


def _shown(page: pdfium.PdfPage, box: tuple[float, float, float, float]) -> Box:
    """PDFium's own transform accounts for the page's rotation and crop box."""
    corners = []
    for x, y in (box[:2], box[2:]):
        across, down = ctypes.c_int(), ctypes.c_int()
        raw.FPDF_PageToDevice(page, 0, 0, _GRID, _GRID, 0, x, y, across, down)
        corners.append((across.value / _GRID, down.value / _GRID))
    (x1, y1), (x2, y2) = corners
    return Box(min(x1, x2), min(y1, y2), abs(x2 - x1), abs(y2 - y1))


def _merged(characters: list[Box]) -> list[Box]:
    """One box for each stretch of characters on the same line."""
    boxes: list[Box] = []
    for box in characters:
        if boxes and boxes[-1].top <= box.top + box.height / 2 <= boxes[-1].top + boxes[-1].height:
            last = boxes.pop()
            left, top = min(last.left, box.left), min(last.top, box.top)
            right = max(last.left + last.width, box.left + box.width)
            bottom = max(last.top + last.height, box.top + box.height)
            box = Box(left, top, right - left, bottom - top)
        boxes.append(box)
    return boxes
