"""The Library page: add, search and remove documents."""

import math

import streamlit as st

from assistants.tools.library import passage_source
from llm_os.service.core import Account
from llm_os.web import documents
from llm_os.web.markup import plain
from llm_os.web.sign_in import current_account
from llm_os.web.source_view import open_source, source_label
from llm_os.web.strings import t
from llm_os.web.widgets import show_notices

_PER_PAGE = 20


def show(account: Account) -> None:
    st.title(t("library"), anchor=False)
    # A new key empties the uploader, so that a file is handed over once.
    key = f"upload-{st.session_state.get('uploads', 0)}"
    st.file_uploader(
        t("add_files"),
        accept_multiple_files=True,
        key=key,
        on_change=_uploaded,
        args=(key,),
        label_visibility="collapsed",
    )
    show_notices()
    everything = account.library.documents()
    if not everything:
        st.write(t("empty_library"))
        if st.button(t("add_sample"), icon=":material/description:"):
            account.add_sample()
            st.rerun()
        return
    label = t("search_documents")
    if query := st.text_input(label, placeholder=label, label_visibility="collapsed", type="search"):
        _hits(account, query)
        return
    st.caption(t("documents", n=len(everything)))
    rows = st.container(gap="xsmall")
    pages = math.ceil(len(everything) / _PER_PAGE)
    first = (st.pagination(pages) - 1) * _PER_PAGE if pages > 1 else 0
    with rows:
        documents.show_list(account, [document.id for document in everything[first : first + _PER_PAGE]])


def _uploaded(key: str) -> None:
    if account := current_account():
        documents.add_uploads(account, st.session_state.get(key) or [])
    st.session_state.uploads = st.session_state.get("uploads", 0) + 1


def _hits(account: Account, query: str) -> None:
    with st.spinner():
        hits = account.library.search(query, limit=10, size=500)
    if not hits:
        st.write(t("no_hits"))
    for rank, source in enumerate(map(passage_source, hits)):
        with st.container(border=True, gap="xsmall"):
            if st.button(
                f"**{plain(source_label(source))}**", key=f"hit-{rank}", type="tertiary", icon=":material/article:"
            ):
                open_source(source)
            st.text(source.text)
