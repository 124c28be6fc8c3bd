"""The chat. It only starts runs and reads their events, so a click or a refresh cannot interrupt one."""

import streamlit as st

from llm_os.service.conversations import Options
from llm_os.service.core import Account
from llm_os.web import chat_actions, chat_options, documents
from llm_os.web.chat_turns import Turns
from llm_os.web.files import export_html
from llm_os.web.markup import plain
from llm_os.web.process import service
from llm_os.web.strings import t, translated
from llm_os.web.widgets import explained, rich, show_fault, show_notices
from storage.errors import NotFoundError
from storage.tables import Conversation


def show(account: Account) -> None:
    conversation, turns = None, None
    if conversation_id := st.query_params.get("c"):
        try:
            conversation, turns = account.conversations.get(conversation_id), Turns.read(account, conversation_id)
        except NotFoundError as error:
            del st.query_params["c"]
            show_fault(error)
    if conversation and conversation.unread:
        account.conversations.mark(conversation.id, unread=False)
    with st.bottom:
        with (bar := st.container(key="bar", horizontal=True, vertical_alignment="center")):
            chat_options.show(account, conversation)
        st.chat_input(
            t("ask"),
            key="message",
            accept_file="multiple",
            accept_audio=service().settings.transcription is not None,
            on_submit=chat_actions.submitted,
            kwargs={"at_rest": turns is not None and turns.at_rest},
        )
    if conversation and conversation.title and turns:
        _heading(account, conversation)
        turns.show(bar)
    else:
        _greeting(account)
    if dropped := chat_actions.dropped():
        documents.show_list(account, dropped, "dropped-")
        st.button(t("detach"), type="tertiary", on_click=dropped.clear)
    show_notices()


def _greeting(account: Account) -> None:
    st.space("large")
    chosen = st.session_state.get("options", Options()).assistant
    if role := next((each for each in account.assistants.all() if each.name == chosen), None):
        st.title(plain(role.name), anchor=False)
        st.text(role.description)
        return
    st.title(t("greeting"), anchor=False)
    st.write(t("greeting_text"))
    if problem := service().models.problem():
        st.info(plain(translated(problem)), icon=":material/info:")

    st.caption(t("starters_sample"))
    with st.container(horizontal=True):
        for question in (t("starter_1"), t("starter_2")):
            st.button(
                plain(question), icon=":material/description:", on_click=chat_actions.ask_sample, args=(question,)
            )
    st.caption(t("starters_other"))
    with st.container(horizontal=True):
        for question in (t("starter_3"), t("starter_4")):
            st.button(plain(question), on_click=chat_actions.ask, args=(question,))


def _heading(account: Account, conversation: Conversation) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"**{plain(conversation.title)}**", width="stretch", wrap=False)
        with st.popover(t("manage_chat"), type="tertiary", key=f"manage-{conversation.id}-{conversation.title}"):
            with st.form("rename", border=False):
                title = st.text_input(t("title"), conversation.title, width=320)
                renamed = st.form_submit_button(t("rename"))
            if renamed:
                with explained():
                    account.conversations.rename(conversation.id, title)
                    st.rerun()
            rich(export_html(conversation.id), "export")
            st.button(
                t("delete_chat"),
                icon=":material/delete:",
                type="tertiary",
                on_click=chat_actions.delete,
                args=(conversation.id,),
            )
