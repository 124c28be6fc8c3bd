"""The chat. It only starts runs and reads their events, so a click or a refresh cannot interrupt one."""

import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from assistants.evidence.citations import MARK
from assistants.evidence.sources import Source
from assistants.kernel.context import retried
from assistants.kernel.state import RunState, sources_of
from knowledge.readers.formats import is_picture
from llm_os.service.conversations import Options
from llm_os.service.core import Account
from llm_os.web import chat_actions, chat_options, documents, turn
from llm_os.web.files import export_html
from llm_os.web.markup import plain
from llm_os.web.process import service
from llm_os.web.sign_in import require_sign_in
from llm_os.web.strings import t, translated
from llm_os.web.widgets import ICON, explained, follow_growth, rich, show_fault, show_notices
from storage.errors import NotFoundError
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
    bar = _controls(account, conversation, runs)
    if conversation and conversation.title:
        _heading(account, conversation)
        if len(runs) > (shown := _shown(conversation.id)):
            more = {f"shown-{conversation.id}": shown + _SHOWN_TURNS}
            st.button(t("earlier"), key="earlier", type="tertiary", on_click=lambda: st.session_state.update(more))
        _turns(account, conversation, runs, list(runs)[-shown:], st.container)
        _added_turns(account, conversation, set(runs), bar)
    else:
        _greeting(account)
    if dropped := chat_actions.dropped():
        documents.show_list(account, dropped, "dropped-")
        st.button(t("detach"), type="tertiary", on_click=dropped.clear)
    show_notices()


def _controls(account: Account, conversation: Conversation | None, runs: dict[str, RunState]) -> DeltaGenerator:
    """The menus and the chat box. Gives the row that Stop goes in."""
    with st.bottom:
        with (bar := st.container(horizontal=True, vertical_alignment="center")):
            chat_options.show(account, conversation)
        outcomes = [run.finished and run.finished.outcome for run in runs.values()]
        # When there are more turns than are shown, a new one moves the others up.
        has_room = conversation is not None and 0 < len(runs) < _shown(conversation.id)
        st.chat_input(
            t("ask"),
            key="message",
            accept_file="multiple",
            accept_audio=service().settings.transcription is not None,
            on_submit=chat_actions.submitted,
            args=(has_room and all(outcomes) and outcomes[-1] == "done",),
        )
    return bar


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


@st.fragment(key=chat_actions.ADDED_TURNS)
def _added_turns(account: Account, conversation: Conversation, drawn: set[str], bar: DeltaGenerator) -> None:
    """Those that were asked since the whole page was drawn, and Stop."""
    require_sign_in()
    try:
        runs = account.conversations.runs(conversation.id, _shown(conversation.id) + 1)
    except NotFoundError:
        st.rerun()
    added = [run_id for run_id in runs if run_id not in drawn]
    if any(runs[each].finished or runs[each].parked for each in added):
        st.rerun()
    _turns(account, conversation, runs, added, nullcontext)
    bar.space("stretch")
    if not all(run.finished for run in runs.values()):
        bar.button(t("stop"), icon=":material/stop_circle:", on_click=chat_actions.stop, args=(conversation.id,))
    if runs:
        follow_growth(list(runs)[-1])


def _turns(
    account: Account,
    conversation: Conversation,
    runs: dict[str, RunState],
    wanted: list[str],
    place: Callable[[], AbstractContextManager[object]],
) -> None:
    """A fragment draws in a container. With one as the `place` of a turn outside it, elements stay where they are."""
    sources, states = _sources(account, conversation, runs), list(runs.values())
    for at, (run_id, run) in enumerate(runs.items()):
        following = states[at + 1] if run is not states[-1] else None
        if run_id not in wanted or retried(run, following):
            continue
        with place():
            turn.show_question(run)
            if not following and run.finished and run.started.attachments:
                _unready_attachments(account, run, answered=run.finished.outcome == "done")
            with st.chat_message("assistant", avatar=ICON):
                if run.finished or run.parked:
                    with st.container():  # likewise
                        turn.show_reply(account, conversation.id, run_id, run, sources)
                elif not all(earlier.finished or earlier.parked for earlier in states[:at]):
                    st.caption(t("waiting"))
                else:
                    st.fragment(_follow, run_every=_POLL_SECONDS)(account, conversation.id, run_id, run, sources)
                if not following and run.finished and run.finished.outcome != "done" and not run.started.scripted:
                    again = (run.started.input, [each.id for each in run.started.attachments], run.started.strategy)
                    st.button(
                        t("retry"), icon=":material/refresh:", type="tertiary", on_click=chat_actions.ask, args=again
                    )


def _unready_attachments(account: Account, run: RunState, *, answered: bool) -> None:
    """A picture without words was still of use, if the question was answered."""
    attached = account.library.documents([attachment.id for attachment in run.started.attachments])
    unready = [each.id for each in attached if each.status != "ready" and not (answered and is_picture(each.name))]
    documents.show_list(account, unready, "attached-")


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
