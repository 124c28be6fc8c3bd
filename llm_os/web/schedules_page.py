"""The Scheduled tasks page."""

from datetime import time
from functools import partial

import streamlit as st

from assistants.schedules.timing import Routine, in_words, on_the_clock, routine_of, zones
from assistants.strategies.catalog import STRATEGIES
from llm_os.service.core import Account
from llm_os.web.markup import plain
from llm_os.web.sign_in import action
from llm_os.web.strings import in_chinese, t, translated
from llm_os.web.widgets import explained, fresh_key, show_notices, taken
from storage.errors import UserError
from storage.tables import Schedule

_WORKDAYS = (1, 2, 3, 4, 5)
_REPEATS = ("repeat_workdays", "repeat_daily", "repeat_weekly", "repeat_monthly", "repeat_cron")


def show(account: Account, chat: st.Page) -> None:
    st.title(t("schedules"), anchor=False)
    st.write(t("schedules_note"))
    show_notices()
    held = account.schedules.all()
    with st.container(gap="xsmall"):
        for schedule in held:
            with st.container(border=True, gap="xsmall", key=f"schedule-{schedule.id}"):
                _row(account, schedule, chat)
    with st.expander(t("new_schedule"), expanded=not held, icon=":material/add:", key=fresh_key("new")):
        _form(account, None)


def _row(account: Account, schedule: Schedule, chat: st.Page) -> None:
    st.text(schedule.question[:400])
    due = t("next_on", time=on_the_clock(schedule.next_at, schedule.time_zone)) if schedule.next_at else t("paused")
    st.caption(plain(f"{_when(schedule)} · {due}"))
    if schedule.problem:
        st.caption(f":material/warning: {plain(t('did_not_run', why=translated(schedule.problem)))}")
    button = partial(st.button, type="tertiary")
    with st.container(horizontal=True, gap="medium"):
        if account.conversations.exists(schedule.id) and button(t("results"), key=f"results-{schedule.id}"):
            st.switch_page(chat, query_params={"c": schedule.id})
        if button(t("run_now"), key=f"now-{schedule.id}"):
            with explained():
                st.switch_page(chat, query_params={"c": account.run_schedule(schedule).conversation_id})
        running = schedule.next_at is not None
        button(
            t("pause" if running else "resume"),
            key=f"pause-{schedule.id}",
            on_click=_pause,
            args=(schedule.id, running),
        )
        editing = st.session_state.get("editing_task") == schedule.id
        chosen = {"editing_task": None if editing else schedule.id}
        button(
            t("cancel" if editing else "edit"),
            key=f"edit-{schedule.id}",
            on_click=lambda: st.session_state.update(chosen),
        )
    if editing:
        _form(account, schedule)


def _when(schedule: Schedule) -> str:
    if (routine := routine_of(schedule.cron)) is None:
        return (
            f"{schedule.cron} ({schedule.time_zone})" if in_chinese() else in_words(schedule.cron, schedule.time_zone)
        )
    days = t("list_separator").join(t(f"weekday_{day}") for day in routine.weekdays)
    repeat = f"{_repeat(routine)}{'_last' * (routine.day_of_month == 'L')}_at"
    return f"{t(repeat, days=days, day=routine.day_of_month, time=f'{routine.at:%H:%M}')} ({schedule.time_zone})"


def _repeat(routine: Routine | None) -> str:
    if routine is None or routine.day_of_month != "*":
        return "repeat_monthly" if routine else "repeat_cron"
    return {(): "repeat_daily", _WORKDAYS: "repeat_workdays"}.get(routine.weekdays, "repeat_weekly")


def _form(account: Account, schedule: Schedule | None) -> None:
    """Not a Streamlit form, since its fields follow the choice of how often."""
    key = fresh_key(schedule.id if schedule else "new")
    routine = routine_of(schedule.cron) if schedule else Routine(time(8), _WORKDAYS)
    question = st.text_area(
        t("task"), schedule.question if schedule else "", placeholder=t("task_example"), key=f"task-{key}"
    )
    with st.container(horizontal=True):
        repeat = st.selectbox(
            t("repeat"), _REPEATS, _REPEATS.index(_repeat(routine)), format_func=t, key=f"repeat-{key}"
        )
        if repeat == "repeat_cron":
            cron = st.text_input(t("cron"), schedule.cron if schedule else "0 8 * * 1-5", key=f"cron-{key}")
        else:
            cron = _routine_fields(repeat, routine or Routine(time(8)), key)
    with st.container(horizontal=True):
        offered = list(
            dict.fromkeys([schedule.time_zone if schedule else account.schedules.time_zone, *zones().values()])
        )
        zone = st.selectbox(t("time_zone"), offered, key=f"zone-{key}")
        first = list(STRATEGIES).index(schedule.strategy if schedule else "react")
        strategy = st.selectbox(t("strategy"), STRATEGIES, first, format_func=t, key=f"strategy-{key}")
    with st.container(horizontal=True, vertical_alignment="center"):
        saved = st.button(t("save" if schedule else "add_schedule"), type="primary", key=f"save-{key}")
        if schedule:
            st.button(t("delete"), icon=":material/delete:", type="tertiary", on_click=_remove, args=(schedule.id,))
    if saved:
        with explained():
            if not cron and repeat == "repeat_weekly":
                raise UserError(t("no_days"))
            if schedule:
                account.schedules.change(schedule.id, question=question, cron=cron, time_zone=zone, strategy=strategy)
            else:
                account.schedules.add(question, cron, zone, strategy)
            taken(schedule.id if schedule else "new")
            st.session_state.editing_task = None
            st.rerun()


def _routine_fields(repeat: str, was: Routine, key: str) -> str:
    weekdays: tuple[int, ...] = _WORKDAYS if repeat == "repeat_workdays" else ()
    day = "*"
    if repeat == "repeat_weekly":
        chosen = was.weekdays if _repeat(was) == repeat else (1,)
        names = {n: t(f"weekday_{n}") for n in range(1, 8)}
        weekdays = tuple(sorted(st.multiselect(t("days"), names, chosen, names.__getitem__, key=f"days-{key}")))
    elif repeat == "repeat_monthly":
        days = list(dict.fromkeys([*map(str, range(1, 29)), *{was.day_of_month} - {"*"}, "L"]))
        first = days.index(was.day_of_month) if was.day_of_month in days else 0
        day = st.selectbox(t("day"), days, first, lambda each: t("last_day") if each == "L" else each, key=f"day-{key}")
    at = st.time_input(t("at_time"), was.at, key=f"at-{key}")
    return "" if repeat == "repeat_weekly" and not weekdays else Routine(at, weekdays, day).cron


@action
def _pause(account: Account, schedule_id: str, paused: bool) -> None:
    account.schedules.change(schedule_id, paused=paused)


@action
def _remove(account: Account, schedule_id: str) -> None:
    account.schedules.remove(schedule_id)
