"""The charts, tables and files under an answer, and links to the routes that serve private files."""

import csv
from html import escape
from io import StringIO
from itertools import islice
from pathlib import PurePosixPath

import streamlit as st

from assistants.kernel.events import File
from assistants.kernel.state import RunState
from knowledge.readers.formats import READERS
from llm_os.service.core import Account
from llm_os.web.markup import plain
from llm_os.web.source_view import open_source
from llm_os.web.strings import t
from llm_os.web.widgets import explained, rich
from storage.errors import NotFoundError

_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".svg")
_SHOWN_FILES = 12
_ROWS, _COLUMNS, _PREVIEW_BYTES = 12, 12, 2 * 1024**2


def export_html(conversation_id: str, run_id: str = "") -> str:
    query = f"?run={run_id}" * bool(run_id)
    formats = {"md": "Markdown", "docx": "Word"}
    links = (f'<a href="/export/{conversation_id}.{each}{query}" download>{name}</a>' for each, name in formats.items())
    return f'<span class="export quiet">{t("export")} {" ".join(links)}</span>'


def link_html(conversation_id: str, file: File) -> str:
    return f'<a href="/files/{conversation_id}/{file.id}" download>{escape(file.name)}</a>'


def show_files(account: Account, conversation_id: str, run_id: str, run: RunState) -> None:
    results = [call.result for _, call in run.calls() if call.result]
    code = {
        file.id: source for each in results for file in each.files for source in each.sources if source.kind == "code"
    }
    parts = []
    # Those of a step that is still at work would push it out of view.
    working = [call.child for _, call in run.calls(nested=False) if call.child and not call.result]
    early = {file.id for child in working for file in child.files() if not (run.finished or run.parked)}
    for index, file in enumerate(each for each in run.files() if each.id not in early):
        actions = [link_html(conversation_id, file)]
        actions += [f'<button data-code="{file.id}">{t("show_code")}</button>'] if file.id in code else []
        if _suffix(file) in READERS and _suffix(file) not in _PICTURES:
            actions.append(f'<button data-library="{file.id}">{t("add_to_library")}</button>')
        preview = _preview(account, conversation_id, file) if index < _SHOWN_FILES else ""
        parts.append(f'<figure>{preview}<figcaption class="quiet">{"".join(actions)}</figcaption></figure>')
    match parts and rich("".join(parts), f"files-{run_id}"):
        case "code", int(number) if number in code:
            open_source(code[number])
        case "library", int(number):
            with explained():
                added = account.add_from_workspace(conversation_id, number)
                st.toast(plain(t("added_to_library", name=added.document.name)), icon=":material/library_books:")


def _preview(account: Account, conversation_id: str, file: File) -> str:
    if _suffix(file) in _PICTURES:
        return f'<img src="/files/{conversation_id}/{file.id}" alt="{escape(PurePosixPath(file.name).stem)}">'
    if _suffix(file) != ".csv" or file.size > _PREVIEW_BYTES:
        return ""
    try:
        workspace = account.conversations.workspace(conversation_id)
        text = workspace.read(workspace.version(file.id)).decode("utf-8-sig", errors="replace")
        rows = list(islice(csv.reader(StringIO(text, newline="")), _ROWS + 2))
    except (NotFoundError, csv.Error):
        return ""
    drawn = (
        "".join(f"<{tag}>{escape(cell[:80])}</{tag}>" for cell in row[:_COLUMNS])
        + f"<{tag}>…</{tag}>" * (len(row) > _COLUMNS)
        for tag, row in zip(["th", *["td"] * _ROWS], rows, strict=False)
    )
    more = f'<p class="quiet">{t("first_rows", n=_ROWS)}</p>' * (len(rows) > _ROWS + 1)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in drawn)}</table>{more}"


def _suffix(file: File) -> str:
    return PurePosixPath(file.name).suffix.lower()
