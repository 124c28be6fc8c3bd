"""Reads the text layer and outline of a PDF."""

from io import BytesIO
from pathlib import Path

import pypdfium2 as pdfium
from pypdfium2 import raw

from knowledge.isolation import Progress
from knowledge.readers.reading import MAX_PAGES, Heading, PasswordNeededError, Reading, UnreadableError
from knowledge.text import clean, page_list


def read_pdf(path: Path, password: str | None, progress: Progress) -> Reading:
    document = open_pdf(path, password)
    if len(document) > MAX_PAGES:
        raise UnreadableError(f"The PDF has {len(document):,} pages and the limit is {MAX_PAGES:,}; split it.")
    pages = []
    for index in range(len(document)):
        pages.append(_page_text(document, index))
        if index % 20 == 0:
            progress(index / len(document))
    blank = [number for number, text in enumerate(pages, 1) if not text]
    if len(blank) == len(pages):
        raise UnreadableError("The PDF has no text layer, so it is probably a scan; run OCR on it and add it again.")
    warnings = [f"No text was found on {page_list(blank)} (blank or scanned)."] if blank else []
    return Reading(pages, _outline(document), warnings)


def open_pdf(path: Path, password: str | None) -> pdfium.PdfDocument:
    with path.open("rb") as file:
        if b"%PDF-" not in file.read(1024):
            raise UnreadableError("This file is not a PDF; export it as a PDF and add that.")
    try:
        return pdfium.PdfDocument(path, password=password)
    except pdfium.PdfiumError as error:
        if error.err_code != raw.FPDF_ERR_PASSWORD:
            return _repaired(path)
        if password:
            raise PasswordNeededError("The password does not open this PDF; enter it again.") from error
        raise PasswordNeededError("This PDF is protected by a password; enter it to read the file.") from error


def _repaired(path: Path) -> pdfium.PdfDocument:
    """pypdf rebuilds some broken cross-reference tables that PDFium refuses."""
    import pypdf

    try:
        rewritten = BytesIO()
        pypdf.PdfWriter(clone_from=path).write(rewritten)
        return pdfium.PdfDocument(rewritten.getvalue())
    except Exception as error:
        raise UnreadableError("The PDF is damaged or cut short; download or export it again.") from error


def _page_text(document: pdfium.PdfDocument, index: int) -> str:
    try:
        page = document[index]
        text: str = page.get_textpage().get_text_range()
        page.close()
    except pdfium.PdfiumError:
        return ""
    return clean(text)


def _outline(document: pdfium.PdfDocument) -> list[Heading]:
    headings = []
    for bookmark in document.get_toc():
        target = bookmark.get_dest()
        if target and (index := target.get_index()) is not None:
            headings.append(Heading(clean(bookmark.get_title()), index + 1, bookmark.level + 1))
    return headings
