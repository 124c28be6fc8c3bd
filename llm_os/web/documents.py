"""Uploads and document rows, as the Library page and the chat both show them."""

from collections.abc import Collection, Sequence
from pathlib import PurePath

import streamlit as st
from streamlit.typing import UploadedFile

from assistants.evidence.sources import Source
from knowledge.library import Library, Work, free_name
from llm_os.service.core import Account
from llm_os.web.markup import plain
from llm_os.web.sign_in import action, require_sign_in
from llm_os.web.source_view import open_source
from llm_os.web.strings import t, translated
from llm_os.web.widgets import notify
from storage.errors import UserError
from storage.tables import Document


def add_uploads(account: Account, files: Sequence[UploadedFile], into: Collection[str] = ()) -> list[str]:
    """Gives the documents' ids."""
    held = {document.name for document in account.library.own_documents() if not document.error}
    ids, names, duplicates = [], set[str](), []
    for file in files:
        if any(part.startswith((".", "~$")) for part in PurePath(file.name).parts[1:]):
            continue  # the hidden files of a folder
        names.add(name := free_name(file.name, names))  # or one would replace the other
        try:
            added = account.library.add(name, file.getvalue(), into=into)
        except UserError as error:
            notify(f"{file.name}: {error}")
            continue
        ids.append(added.document.id)
        if not added.duplicate and added.document.name in held:
            notify(t("replaces", name=added.document.name))
        elif not added.duplicate and name in held:
            notify(t("kept_apart", name=name, other=added.document.name))
        duplicates += [t("duplicate", name=file.name, known=added.document.name)] if added.duplicate else []
    if duplicates:
        notify(duplicates[0] if len(duplicates) == 1 else t("duplicates", n=len(duplicates)))
    return ids


def show_list(account: Account, ids: Collection[str], key: str = "") -> None:
    """Polls only while one of the documents is being worked on. `key` tells two lists on a page apart."""
    library = account.library
    polling = bool(library.work(library.documents(ids)))

    @st.fragment(run_every=1 if polling else None)
    def rows() -> None:
        require_sign_in()
        documents = library.documents(ids)
        work, collections = library.work(documents), library.collections.of_documents()
        sharers = library.sharers(documents)
        for document in documents:
            with st.container(border=True, gap="xsmall", key=f"document-{key}{document.id}"):
                held, sharer = collections.get(document.id, []), sharers.get(document.id)
                _row(account, document, work.get(document.id), held, sharer, key + document.id)
        # Last, or it would swallow a click that came with this rerun.
        if bool(work) != polling or st.session_state.pop("documents_changed", False):
            st.rerun()

    st.session_state.pop("documents_changed", None)
    rows()


def show_count(library: Library) -> None:
    """With how many can be searched, for as long as some cannot."""

    def unread(documents: Sequence[Document]) -> int:
        return sum(document.status != "ready" and not document.error for document in documents)

    polling = bool(unread(library.documents()))

    @st.fragment(run_every=2 if polling else None)
    def count() -> None:
        require_sign_in()
        left = unread(documents := library.documents())
        st.caption(t("documents", n=len(documents)) + f" · {t('still_unread', n=left)}" * bool(left))
        if bool(left) != polling:
            st.rerun()

    count()


def show_progress(account: Account, ids: Collection[str]) -> None:
    unread = [document for document in account.library.documents(ids) if document.status != "ready"]
    work = account.library.work(unread)
    for document in unread:
        if left := work.get(document.id):
            st.progress(left.done, f"{plain(document.name)}: {t(left.stage, n=document.pages)}")


def _row(
    account: Account, document: Document, work: Work | None, collections: list[str], sharer: str | None, key: str
) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.text(document.name, width="stretch")
        if document.status == "failed" and not sharer:
            st.button(t("retry"), key=f"retry-{key}", type="tertiary", on_click=_retry, args=(document.id, ""))
        elif document.status == "ready" and st.button(t("preview"), key=f"preview-{key}", type="tertiary"):
            open_source(Source(kind="passage", title=document.name, text="", document_id=document.id, page=1))
        if sharer:
            _shared_menu(account, document, collections, key)
        else:
            with st.popover(t("manage"), type="tertiary", key=f"menu-{key}"):
                _menu(account, document, collections, key)
    if document.error:
        (st.warning if document.status == "locked" else st.error)(plain(translated(document.error)))
    elif work and work.queued:
        st.caption(t("queued_file"))
    elif work and not work.held_up:
        st.progress(work.done, t(work.stage, n=document.pages))
    else:
        status = t("ready", n=document.pages) if document.status == "ready" else t("reading")
        places = [f":material/folder: {plain(name)}" for name in collections]
        st.caption(" · ".join([status, *places, *([f":material/group: {plain(sharer)}"] if sharer else [])]))
    for warning in filter(None, [*document.warnings, work.held_up if work else ""]):
        st.caption(f":material/warning: {plain(translated(warning))}")
    if document.status == "locked" and not sharer:
        with st.form(f"unlock-{key}", border=False):
            st.text_input(t("password"), type="password", autocomplete="off", key=f"password-{key}")
            st.form_submit_button(t("unlock"), on_click=_retry, args=(document.id, f"password-{key}"))


def _shared_menu(account: Account, document: Document, collections: list[str], key: str) -> None:
    if editable := [c for c in account.library.collections.all() if c.name in collections and c.access != "read"]:
        with st.popover(t("manage"), type="tertiary", key=f"menu-{key}"):
            for each in editable:
                label = plain(t("take_out", name=each.name))
                st.button(label, key=f"out-{key}-{each.id}", on_click=_take_out, args=(each.id, document.id))


def _menu(account: Account, document: Document, collections: list[str], key: str) -> None:
    names = [c.name for c in account.library.collections.all() if c.access != "read" or c.name in collections]
    chosen, upload = f"collections-{key}-{collections}", f"replace-{key}"
    st.multiselect(
        t("collections"),
        names,
        collections,
        key=chosen,
        accept_new_options=True,
        placeholder=t("collection_placeholder"),
        on_change=_regroup,
        args=(document.id, chosen),
    )
    if document.status == "ready" and document.warnings:
        st.button(t("read_again"), key=f"again-{key}", on_click=_retry, args=(document.id, ""))
    st.file_uploader(t("replace"), key=upload, on_change=_replace, args=(document.id, upload))
    st.button(
        t("delete_for_good"), key=f"delete-{key}", icon=":material/delete:", on_click=_remove, args=(document.id,)
    )


@action
def _retry(account: Account, document_id: str, password_key: str) -> None:
    st.session_state.documents_changed = True
    account.library.retry(document_id, st.session_state.get(password_key))


@action
def _regroup(account: Account, document_id: str, key: str) -> None:
    st.session_state.documents_changed = True
    account.library.collections.put(document_id, st.session_state[key], only=True)


@action
def _take_out(account: Account, collection_id: str, document_id: str) -> None:
    st.session_state.documents_changed = True
    account.library.collections.take_out(collection_id, document_id)


@action
def _replace(account: Account, document_id: str, key: str) -> None:
    st.session_state.documents_changed = True
    if file := st.session_state[key]:
        added = account.library.replace(document_id, file.name, file.getvalue())
        if added.duplicate:
            notify(t("duplicate", name=file.name, known=added.document.name))


@action
def _remove(account: Account, document_id: str) -> None:
    st.session_state.documents_changed = True
    account.library.remove(document_id)
