"""The Library page: add, search and manage documents."""

import math
import time

import streamlit as st

from assistants.tools.library import passage_source
from llm_os.service.core import Account
from llm_os.web import documents, sharing_form
from llm_os.web.markup import plain
from llm_os.web.sign_in import action
from llm_os.web.source_view import open_source, source_label
from llm_os.web.strings import t, translated
from llm_os.web.widgets import explained, fresh_key, notify, show_notices, taken

_PER_PAGE = 20


def show(account: Account) -> None:
    st.title(t("library"), anchor=False)
    _adding(account)
    show_notices()
    collections = {collection.id: collection.name for collection in account.library.collections.all()}
    if not (collections or account.library.documents()):
        st.write(t("empty_library"))
        if st.button(t("add_sample"), icon=":material/description:"):
            account.add_sample()
            st.rerun()
        return
    with st.container(horizontal=True):
        label = t("search_documents")
        query = st.text_input(label, placeholder=label, label_visibility="collapsed", type="search")
        shown = None
        if collections:
            shown = st.selectbox(
                t("collection"),
                collections,
                index=None,
                format_func=collections.__getitem__,
                placeholder=t("all_documents"),
                label_visibility="collapsed",
                key="collection",
                width=220,
            )
    if query:
        _hits(account, query, [shown] if shown else [])
    else:
        _listing(account, shown)


def _adding(account: Account) -> None:
    files, folder, address, *synced = st.tabs(
        [t("add_files"), t("add_folder"), t("add_url"), *[t("sync")] * account.user.is_admin]
    )
    key = fresh_key("files")
    files.file_uploader(
        t("add_files"),
        accept_multiple_files=True,
        key=key,
        on_change=_uploaded,
        args=("files",),
        label_visibility="collapsed",
    )
    files.caption(t("formats"))
    key = fresh_key("folder")
    folder.file_uploader(
        t("add_folder"),
        accept_multiple_files="directory",
        key=key,
        on_change=_uploaded,
        args=("folder",),
        label_visibility="collapsed",
    )
    with address.form("url", border=False), st.container(horizontal=True):
        url = st.text_input(t("add_url"), placeholder="https://", label_visibility="collapsed")
        if st.form_submit_button(t("add")):
            with address, explained(), st.spinner():
                added = account.imports.add_url(url, into=_shown_collection(account))
                if added.duplicate:
                    notify(t("duplicate", name=url, known=added.document.name))
    for tab in synced:
        with tab:
            _folders(account)


def _folders(account: Account) -> None:
    st.caption(t("sync_text"))
    with st.form("sync", border=False), st.container(horizontal=True):
        path = st.text_input(t("sync_path"), placeholder=t("sync_path"), label_visibility="collapsed")
        started = st.form_submit_button(t("sync_start"))
    if started:
        with explained(), st.spinner():
            account.imports.start_sync(path)
            time.sleep(1.5)  # for the first pass, so that its files are in the list below
    for folder, problem in account.imports.folders():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"{folder.path} ({t('documents', n=len(folder.files))})", width="stretch")
            st.button(t("sync_stop"), key=f"stop-{folder.id}", type="tertiary", on_click=_stop_sync, args=(folder.id,))
        if problem:
            st.caption(f":material/warning: {plain(translated(problem))}")


def _listing(account: Account, collection: str | None) -> None:
    listed = (library := account.library.limited_to([collection] if collection else [])).documents()
    with st.container(horizontal=True, vertical_alignment="center"):
        failed = [document for document in listed if document.error]
        with st.container():
            documents.show_count(library)
        if failed and len(listed) > _PER_PAGE and st.toggle(t("only_failed", n=len(failed))):
            listed = failed
        if collection:
            sharing_form.show(account, reached := account.library.collections.get(collection))
            if reached.access == "own":
                st.button(t("delete_collection"), type="tertiary", on_click=_delete_collection, args=(collection,))
    rows = st.container(gap="xsmall")
    pages = math.ceil(len(listed) / _PER_PAGE)
    first = (st.pagination(pages) - 1) * _PER_PAGE if pages > 1 else 0
    with rows:
        documents.show_list(account, [document.id for document in listed[first : first + _PER_PAGE]])


def _hits(account: Account, query: str, within: list[str]) -> None:
    with st.spinner():
        hits = account.library.search(query, limit=10, size=500, within=within)
    if not hits:
        st.write(t("no_hits"))
    for rank, hit in enumerate(hits):
        source = passage_source(hit)
        with st.container(border=True, gap="xsmall"):
            if st.button(
                f"**{plain(source_label(source))}**", key=f"hit-{rank}", type="tertiary", icon=":material/article:"
            ):
                open_source(source)
            st.text(hit.with_head)


def _shown_collection(account: Account) -> list[str]:
    """What is added while a collection is shown goes into it, or it would seem to vanish."""
    shown = [each for each in account.library.collections.all() if each.id == st.session_state.get("collection")]
    if shown and shown[0].access == "read":
        notify(t("added_outside", name=shown.pop().name))
    return [each.id for each in shown]


@action
def _uploaded(account: Account, name: str) -> None:
    documents.add_uploads(account, taken(name) or [], _shown_collection(account))


@action
def _stop_sync(account: Account, folder_id: str) -> None:
    account.imports.stop_sync(folder_id)


@action
def _delete_collection(account: Account, collection_id: str) -> None:
    account.library.collections.delete(collection_id)
    st.session_state.collection = None
