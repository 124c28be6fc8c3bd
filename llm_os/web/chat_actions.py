"""What the chat's widgets do. They are callbacks, so each happens exactly once however the rerun after it ends."""

from dataclasses import replace

import streamlit as st

from llm_os.service.conversations import Options
from llm_os.service.core import Account
from llm_os.service.voice import transcribe
from llm_os.web import documents
from llm_os.web.process import service
from llm_os.web.sign_in import action
from storage.errors import UserError

END = "end-of-chat"  # the key of the fragment that draws a new turn


def dropped() -> list[str]:
    """The files that were sent in this chat without a question, and go with the next one."""
    held: list[str] = st.session_state.setdefault(f"dropped-{st.query_params.get('c')}", [])
    return held


@action
def submitted(account: Account, *, at_rest: bool) -> None:
    """On a page that is `at_rest`, a plain question changes nothing but the end, and only that is drawn."""
    message = st.session_state.message
    dropped().extend(documents.add_uploads(account, message.files))
    text, spoken = message.text, False
    if (transcription := service().settings.transcription) and message.audio:
        st.session_state.message = text  # kept, should the transcription fail
        text = f"{text} {transcribe(*transcription, message.audio.getvalue())}"
        st.session_state.message, spoken = "", True
    if text.strip():
        plainly = not (spoken or dropped()) and "strategy" not in st.session_state
        ask(text, spoken=spoken)
        if at_rest and plainly and not st.session_state.get("notices"):
            st.rerun(END)


@action
def ask(
    account: Account, question: str, attached: list[str] | None = None, strategy: str = "", spoken: bool = False
) -> None:
    conversation_id = st.query_params.get("c")
    attachments = account.library.documents(dropped() if attached is None else attached)
    options = None if conversation_id else st.session_state.get("options", Options())
    if options and options.model not in service().models.choices():
        options = replace(options, model=None)
    if options and all(role.name != options.assistant for role in account.assistants.all()):
        options = replace(options, assistant=None)
    try:
        strategy = strategy or st.session_state.get("strategy", "react")
        run = account.conversations.ask(
            question, conversation_id, attachments=attachments, options=options, strategy=strategy
        )
    except UserError:
        st.session_state.message = question
        raise
    if spoken:
        account.memory.keep_recording(run.conversation_id, account.conversations.state(run.id).started.input)
    dropped().clear()
    st.session_state.pop("strategy", None)  # a report takes minutes, and the next question is usually about it
    st.session_state.pop("options", None)
    st.query_params["c"] = run.conversation_id


@action
def ask_sample(account: Account, question: str) -> None:
    ask(question, [account.add_sample().document.id])


@action
def stop(account: Account, conversation_id: str) -> None:
    account.conversations.stop(conversation_id)
    st.rerun()  # not only the button's fragment


@action
def delete(account: Account, conversation_id: str) -> None:
    st.query_params.clear()
    account.conversations.delete(conversation_id)
