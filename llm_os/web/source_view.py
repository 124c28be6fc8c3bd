"""The dialog that a citation opens: the page with its passage highlighted, or the source as it was seen."""

from base64 import b64encode
from datetime import UTC, datetime, timedelta
from html import escape
from typing import TYPE_CHECKING

import streamlit as st

from assistants.evidence.sources import Source
from llm_os.service.core import Account
from llm_os.web.markup import plain, text_html
from llm_os.web.strings import t
from llm_os.web.widgets import explained, rich
from storage.errors import NotFoundError

if TYPE_CHECKING:
    from knowledge.page_image import PageImage


def source_label(source: Source) -> str:
    if source.place:
        return f"{source.title}, {source.place[-60:]}"
    if source.page:
        return t("page_of", name=source.title, page=source.page)
    label = source.text if source.kind == "calculation" else source.title
    return label if len(label) < 70 else f"{label[:40]}…{label[-26:]}"


def open_source(source: Source) -> None:
    """The source is kept in the session, so that the dialog outlasts a rerun such as the end of an answer."""
    st.session_state.source = source
    st.session_state.pop("page_number", None)
    st.rerun()


def show_open_source(account: Account) -> None:
    if source := st.session_state.get("source"):
        dialog = st.dialog(
            plain(source_label(source) if source.text else source.title),
            width="medium",
            position="right",
            on_dismiss=_close,
        )
        dialog(_show)(account, source)


def _close() -> None:
    st.session_state.pop("source", None)


def _show(account: Account, source: Source) -> None:
    if source.document_id and source.page:
        with explained():
            _page(account, source, source.document_id, source.page)
        if source.text:
            st.expander(t("passage_text")).text("\n".join(filter(None, [source.context, source.text])))
        return
    if source.url:
        st.link_button(t("open_link"), source.url, icon=":material/open_in_new:")
        st.text(source.url)
    if source.context:
        st.code(source.context, wrap_lines=True)
    st.text(source.text)
    local = datetime.fromtimestamp(source.seen_at, UTC) - timedelta(minutes=st.context.timezone_offset or 0)
    st.caption(t("seen_at", time=f"{local:%Y-%m-%d %H:%M}"))


def _page(account: Account, source: Source, document_id: str, page: int) -> None:
    try:
        document = account.library.document(document_id)
    except NotFoundError:
        st.warning(t("deleted_document"), icon=":material/delete:")
        return
    if document.superseded:
        st.info(t("replaced_document"), icon=":material/history:")
    if document.pages > 1:
        label = t("page_number", n=document.pages)
        page = st.number_input(label, 1, document.pages, min(page, document.pages), key="page_number", width=160)
    passage, start = (source.text, source.start or 0) if page == source.page else ("", 0)
    with st.spinner():
        image = account.library.page_image(document_id, page, passage, start)
    if image is None:
        [stored] = account.library.pages(document_id, [page])
        st.caption(plain(stored.label))
        rich(text_html(stored.text, start, start + len(passage)), "page")
        return
    if passage and not image.highlights:
        st.caption(t("not_located"))
    rich(_page_html(image, t("page_of", name=source.title, page=page)), "page")


def _page_html(image: "PageImage", label: str) -> str:
    """The picture travels inside the page's own connection: a /media address would need no sign-in."""
    marks = "".join(
        f'<mark style="left:{box.left:.2%};top:{box.top:.2%};width:{box.width:.2%};height:{box.height:.2%}"></mark>'
        for box in image.highlights
    )
    picture = (
        f'src="data:image/webp;base64,{b64encode(image.webp).decode()}" width="{image.width}" height="{image.height}"'
    )
    return f'<div class="frame"><div class="page"><img {picture} alt="{escape(label)}">{marks}</div></div>'
