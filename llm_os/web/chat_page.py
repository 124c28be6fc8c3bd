"""The chat. It only starts runs and reads their events, so a click or a refresh cannot interrupt one."""

import re
from collections.abc import Mapping
from dataclasses import replace

import streamlit as st

from assistants.evidence.citations import MARK
from assistants.evidence.sources import Source
from assistants.kernel.context import retried
from assistants.kernel.state import RunState, sources_of
from knowledge.readers.formats import is_picture
from llm_os.service.conversations import Options
from llm_os.service.core import Account
from llm_os.service.voice import transcribe
from llm_os.web import chat_options, documents, turn
from llm_os.web.files import export_html
from llm_os.web.markup import plain
from llm_os.web.process import service
from llm_os.web.sign_in import action, require_sign_in
from llm_os.web.strings import t, translated
from llm_os.web.widgets import ICON, explained, follow_growth, rich, show_fault, show_notices
from storage.errors import NotFoundError, UserError
from storage.tables import Conversation

_SHOWN_TURNS = 10
_POLL_SECONDS = 2  # for a file's progress, and in case the socket that announces changes is cut


def show(account: Account) -> None:
    conversation, runs = None, {}
    if conversation_id := st.query_params.get("c"):
        try:
            conversation = account.conversations.get(conversation_id)
            runs = account.conversations.runs(conversation_id, _shown(conversation_id) + 1)
        except NotFoundError as error:
            del st.query_params["c"]
            show_fault(error)
    if conversation and conversation.unread:
        account.conversations.mark(conversation.id, unread=False)
    if conversation and conversation.title:
        _heading(account, conversation)
        _turns(account, conversation, runs)
    else:
        _greeting(account)
    if dropped := _dropped():
        documents.show_list(account, dropped, "dropped-")
        st.button(t("detach"), type="tertiary", on_click=dropped.clear)
    show_notices()
    if runs:
        follow_growth(list(runs)[-1])
    with st.bottom:
        with st.container(horizontal=True, vertical_alignment="center"):
            chat_options.show(account, conversation)
            if conversation and not all(run.finished for run in runs.values()):
                st.space("stretch")
                st.button(t("stop"), icon=":material/stop_circle:", on_click=_stop, args=(conversation.id,))
        listens = service().settings.transcription is not None
        st.chat_input(t("ask"), key="message", accept_file="multiple", accept_audio=listens, on_submit=_submitted)


def _dropped() -> list[str]:
    """The files that were sent in this chat without a question, and go with the next one."""
    dropped: list[str] = st.session_state.setdefault(f"dropped-{st.query_params.get('c')}", [])
    return dropped


@action
def _submitted(account: Account) -> None:
    message = st.session_state.message
    _dropped().extend(documents.add_uploads(account, message.files))
    text, spoken = message.text, False
    if (transcription := service().settings.transcription) and message.audio:
        st.session_state.message = text  # kept, should the transcription fail
        text = f"{text} {transcribe(*transcription, message.audio.getvalue())}"
        st.session_state.message, spoken = "", True
    if text.strip():
        _ask(text, spoken=spoken)


@action
def _ask(
    account: Account, question: str, attached: list[str] | None = None, strategy: str = "", spoken: bool = False
) -> None:
    """A callback, so that it happens exactly once however the rerun after it ends."""
    conversation_id, dropped = st.query_params.get("c"), _dropped()
    attachments = account.library.documents(dropped if attached is None else attached)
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
    dropped.clear()
    st.session_state.strategy = "react"  # a report takes minutes, and the next question is usually about it
    st.session_state.pop("options", None)
    st.query_params["c"] = run.conversation_id


@action
def _ask_sample(account: Account, question: str) -> None:
    _ask(question, [account.add_sample().document.id])


@action
def _stop(account: Account, conversation_id: str) -> None:
    account.conversations.stop(conversation_id)


@action
def _delete(account: Account, conversation_id: str) -> None:
    st.query_params.clear()
    account.conversations.delete(conversation_id)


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
            st.button(plain(question), icon=":material/description:", on_click=_ask_sample, args=(question,))
    st.caption(t("starters_other"))
    with st.container(horizontal=True):
        for question in (t("starter_3"), t("starter_4")):
            st.button(plain(question), on_click=_ask, args=(question,))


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
                t("delete_chat"), icon=":material/delete:", type="tertiary", on_click=_delete, args=(conversation.id,)
            )


def _shown(conversation_id: str) -> int:
    return int(st.session_state.get(f"shown-{conversation_id}", _SHOWN_TURNS))


def _sources(account: Account, conversation: Conversation, runs: dict[str, RunState]) -> dict[int, Source]:
    """The turns that are not shown are read only if one that is shown cites them."""
    sources = sources_of(runs.values())
    wanted = {int(n) for run in runs.values() for mark in MARK.findall(run.answer) for n in re.findall(r"\d+", mark)}
    wanted |= {n for run in runs.values() for check in run.checks for n in check.sources()}
    if len(runs) > _shown(conversation.id) and not wanted <= sources.keys():
        return sources_of(account.conversations.runs(conversation.id).values())
    return sources


def _turns(account: Account, conversation: Conversation, runs: dict[str, RunState]) -> None:
    sources = _sources(account, conversation, runs)
    states = list(runs.values())
    turns = [
        pair
        for pair, following in zip(runs.items(), [*states[1:], None], strict=True)
        if not retried(pair[1], following)
    ]
    if len(runs) > (shown := _shown(conversation.id)):
        more = {f"shown-{conversation.id}": shown + _SHOWN_TURNS}
        st.button(t("earlier"), key="earlier", type="tertiary", on_click=lambda: st.session_state.update(more))
    for run_id, run in turns[-shown:]:
        turn.show_question(run)
        if run is states[-1] and run.finished and run.started.attachments:
            attached = account.library.documents([attachment.id for attachment in run.started.attachments])
            answered = run.finished.outcome == "done"  # a picture without words was still of use
            documents.show_list(
                account,
                [d.id for d in attached if d.status != "ready" and not (answered and is_picture(d.name))],
                "attached-",
            )
        with st.chat_message("assistant", avatar=ICON):
            if run.finished or run.parked:
                # A fragment draws in a container. With one here too, an answer that ends keeps its elements in place.
                with st.container():
                    turn.show_reply(account, conversation.id, run_id, run, sources)
            elif not all(earlier.finished or earlier.parked for earlier in states[: list(runs).index(run_id)]):
                st.caption(t("waiting"))
            else:
                st.fragment(_follow, run_every=_POLL_SECONDS)(account, conversation.id, run_id, run, sources)
            if run is states[-1] and run.finished and run.finished.outcome != "done" and not run.started.scripted:
                again = (
                    run.started.input,
                    [attachment.id for attachment in run.started.attachments],
                    run.started.strategy,
                )
                st.button(t("retry"), icon=":material/refresh:", type="tertiary", on_click=_ask, args=again)


def _follow(account: Account, conversation_id: str, run_id: str, run: RunState, known: Mapping[int, Source]) -> None:
    require_sign_in()
    try:
        account.conversations.catch_up(run_id, run)
    except NotFoundError:
        st.rerun()
    if run.finished or run.parked:
        st.rerun()
    turn.show_reply(account, conversation_id, run_id, run, {**known, **{source.n: source for source in run.sources()}})
    if reading := [a.id for a in run.started.attachments if not run.sources()]:
        documents.show_progress(account, reading)
