"""PDFium's text and nothing else. A module of its own, so that its processes import no more than that."""

import sys
from concurrent.futures import ProcessPoolExecutor

import pypdfium2


def extract(path):
    with pypdfium2.PdfDocument(path) as document:
        return len([page.get_textpage().get_text_range() for page in document])


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        print(sum(pool.map(extract, sys.argv[1:])))
