"""Uploads and document rows, as the Library page and the chat both show them."""

from collections.abc import Collection, Sequence

import streamlit as st
from streamlit.typing import UploadedFile

from llm_os.service.core import Account
from llm_os.web.markup import plain
from llm_os.web.sign_in import require_sign_in
from llm_os.web.strings import t
from llm_os.web.widgets import notify
from storage.errors import UserError
from storage.tables import Document, Job


def add_uploads(account: Account, files: Sequence[UploadedFile]) -> list[str]:
    """Gives the documents' ids."""
    ids = []
    for file in files:
        try:
            added = account.library.add(file.name, file.getvalue())
        except UserError as error:
            notify(f"{file.name}: {error}")
            continue
        ids.append(added.document.id)
        if added.duplicate:
            notify(t("duplicate", name=file.name, known=added.document.name))
    return ids


def show_list(account: Account, ids: Collection[str]) -> None:
    """Polls only while one of the documents is being worked on."""

    def busy(jobs: dict[str, Job]) -> bool:
        return any(subject in ids and not job.note for subject, job in jobs.items())

    polling = busy(account.library.jobs())

    @st.fragment(run_every=1 if polling else None)
    def rows() -> None:
        require_sign_in()
        jobs = account.library.jobs()
        if busy(jobs) != polling:
            st.rerun()
        for document in account.library.documents():
            if document.id in ids:
                _row(account, document, jobs.get(document.id))

    rows()


def show_progress(account: Account, ids: Collection[str]) -> None:
    jobs = account.library.jobs()
    for document in account.library.documents():
        if document.id in ids and document.status == "reading" and (job := jobs.get(document.id)):
            st.progress(job.progress, f"{t('reading')} {plain(document.name)}")


def _row(account: Account, document: Document, job: Job | None) -> None:
    with st.container(border=True, gap="xsmall", key=f"document-{document.id}"):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.text(document.name, width="stretch")
            if document.status == "failed" and st.button(t("retry"), key=f"retry-{document.id}", type="tertiary"):
                account.library.retry(document.id)
                st.rerun()
            with st.popover(t("delete"), type="tertiary", key=f"menu-{document.id}"):
                if st.button(t("delete_document"), key=f"delete-{document.id}", icon=":material/delete:"):
                    account.library.remove(document.id)
                    st.rerun()
        if document.error:
            (st.warning if document.status == "locked" else st.error)(plain(document.error))
        elif job and not job.note:
            st.progress(job.progress, t("reading" if document.status == "reading" else "embedding", n=document.pages))
        else:
            st.caption(t("ready", n=document.pages))
        for warning in [*document.warnings, *([job.note] if job and job.note else [])]:
            st.caption(f":material/warning: {plain(warning)}")
        if document.status == "locked":
            with st.form(f"unlock-{document.id}", border=False):
                password = st.text_input(t("password"), type="password", autocomplete="off")
                if st.form_submit_button(t("unlock")):
                    account.library.retry(document.id, password)
                    st.rerun()
