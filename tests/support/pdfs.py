"""Synthetic PDFs."""

from io import BytesIO

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))

WIDTH, HEIGHT, MARGIN, LEADING = 600, 800, 50, 16


def pdf(*pages, encrypt=None):
    """A page for each string. Its first line stands MARGIN from the top, and the rest LEADING apart."""
    content = BytesIO()
    canvas = Canvas(content, pagesize=(WIDTH, HEIGHT), encrypt=encrypt, invariant=True)
    for page in pages:
        for row, line in enumerate(page.splitlines()):
            canvas.setFont("Helvetica" if line.isascii() else "STSong-Light", 10)
            canvas.drawString(MARGIN, HEIGHT - MARGIN - row * LEADING, line)
        canvas.showPage()
    canvas.save()
    return content.getvalue()


REPORT = pdf(
    "Orchard Works annual report\nThis synthetic report covers the harvest year.",
    "Results\nQuince revenue was $4,210 thousand.\nPear revenue was $980 thousand.",
    "Staff\nThe company employs 73 beekeepers.",
)
