"""Turns Markdown into a Word document."""

import re
from base64 import b64decode
from io import BytesIO

import docx
from docx.document import Document
from docx.oxml.ns import qn
from docx.shared import Inches, Pt
from docx.text.paragraph import Paragraph
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from assistants.evidence.citations import FORMULA

_MARKDOWN = MarkdownIt("js-default").disable("reference")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff\u200b]")
_LATEX = {
    r"\\(?:text|mathrm|mathbf)\{([^{}]*)\}": r"\1",
    r"\{,\}": ",",
    r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}": r"(\1) / (\2)",
}
_LATEX |= {r"\\(?:times|cdot)": "×", r"\\approx": "≈", r"\\div": "÷", r"\\left|\\right|\\[,;!]": "", r"\*": "×"}


def to_word(markdown: str) -> bytes:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.styles["Normal"].element.get_or_add_rPr().get_or_add_rFonts().set(qn("w:eastAsia"), "Microsoft YaHei")
    _blocks(document, SyntaxTreeNode(_MARKDOWN.parse(FORMULA.sub(_in_plain_signs, markdown))))
    document.save(saved := BytesIO())
    return saved.getvalue()


def _in_plain_signs(formula: re.Match[str]) -> str:
    text = formula[formula.lastindex or 0].strip()
    for pattern, plain in _LATEX.items():
        text = re.sub(pattern, plain, text)
    return text


def _blocks(document: Document, parent: SyntaxTreeNode, style: str | None = None, prefix: str = "") -> None:
    for node in parent.children:
        match node.type:
            case "heading":
                _inline(document.add_heading(level=int(node.tag[1])), node)
            case "paragraph":
                _inline(document.add_paragraph(prefix, style), node)
                prefix = ""
            case "bullet_list":
                _blocks(document, node, "List Bullet 2" if style and "List" in style else "List Bullet")
            case "ordered_list":  # Word's own numbers would run on from one list to the next
                for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                    _blocks(document, item, "List", f"{number}. ")
            case "fence" | "code_block":
                font = document.add_paragraph().add_run(_NOT_IN_XML.sub("", node.content.rstrip())).font
                font.name, font.size = "Consolas", Pt(8.5)
            case "table":
                _table(document, [row for part in node.children for row in part.children])
            case _:
                _blocks(document, node, "Quote" if node.type == "blockquote" else style)


def _table(document: Document, rows: list[SyntaxTreeNode]) -> None:
    table = document.add_table(0, len(rows[0].children), "Table Grid")
    for row in rows:
        for cell, node in zip(table.add_row().cells, row.children, strict=False):
            _inline(cell.paragraphs[0], node, bold=node.type == "th")
    document.add_paragraph()


def _inline(paragraph: Paragraph, parent: SyntaxTreeNode, *, bold: bool = False, italic: bool = False) -> None:
    for node in parent.children:
        if node.type == "image" and (address := str(node.attrs["src"])).startswith("data:"):
            _picture(paragraph, b64decode(address.partition(",")[2]), node.content)
        elif node.children:
            _inline(paragraph, node, bold=bold or node.type == "strong", italic=italic or node.type == "em")
        else:
            run = paragraph.add_run("\n" if node.type.endswith("break") else _NOT_IN_XML.sub("", node.content))
            run.bold, run.italic = bold or None, italic or None
        if node.type == "link":
            paragraph.add_run(f" ({node.attrs['href']})")


def _picture(paragraph: Paragraph, content: bytes, name: str) -> None:
    try:
        paragraph.add_run().add_picture(BytesIO(content), width=Inches(6))
    except Exception:  # code may have written anything under a picture's name, and the errors have no common type
        paragraph.add_run(_NOT_IN_XML.sub("", name))
