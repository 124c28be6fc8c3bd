"""An admin's list of users, with what each has spent."""

from datetime import UTC, datetime

import streamlit as st

from llm_os.service.accounts import MIN_PASSWORD
from llm_os.service.core import Account
from llm_os.service.quotas import Spent
from llm_os.web import spending
from llm_os.web.markup import plain
from llm_os.web.process import service
from llm_os.web.sign_in import action
from llm_os.web.strings import t
from llm_os.web.widgets import confirm, explained, fresh_key, show_notices, taken
from storage.errors import UserError
from storage.tables import User

_PER_PAGE = 10


def show(account: Account) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header(t("users"), anchor=False)
        month = st.selectbox(t("usage_month"), _months(), width=160)
    show_notices()
    listing = st.container(gap="xsmall")
    with st.form("add-user"):
        with st.container(horizontal=True):
            name = st.text_input(t("name"), autocomplete="off")
            password = st.text_input(t("password"), type="password", placeholder=t("password_rule", n=MIN_PASSWORD))
        admin = st.checkbox(t("admin"))
        if st.form_submit_button(t("add_user")):
            with explained():
                added = service().accounts.add(account.user, name, password, admin=admin)
                st.success(t("user_added", name=plain(added.name)))
    with listing:
        usage, rows = service().members.usage(account.user, month), st.container(gap="xsmall")
        first = (st.pagination(pages, key="users") - 1) * _PER_PAGE if (pages := -(-len(usage) // _PER_PAGE)) > 1 else 0
        with rows:
            for user, spent in usage[first : first + _PER_PAGE]:
                _row(user, spent, removable=user.id not in (account.user.id, usage[0][0].id))


def _months() -> list[str]:
    now = datetime.now(UTC)
    counts = range(latest := now.year * 12 + now.month - 1, latest - 12, -1)
    return [f"{count // 12}-{count % 12 + 1:02}" for count in counts]


def _row(user: User, spent: Spent, *, removable: bool) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False, key=f"user-{user.id}"):
        with st.container(gap=None):
            st.text(user.name + f" ({t('admin')})" * user.is_admin + f" ({t('disabled')})" * user.disabled)
            st.caption(plain(spending.against_quota(user, spent)))
        menu = st.popover(t("manage"), type="tertiary", key=fresh_key(f"user-menu-{user.id}"), on_change="rerun")
        if menu.open:
            with menu:
                _menu(user, removable=removable)


def _menu(user: User, *, removable: bool) -> None:
    with st.form(f"quota-{user.id}", border=False):
        with st.container(horizontal=True):
            none = t("no_limit")
            st.number_input(
                t("monthly_tokens"), 0, None, user.monthly_tokens, 100_000, key=f"tokens-{user.id}", placeholder=none
            )
            st.number_input(
                t("monthly_dollars"), 0.0, None, user.monthly_dollars, 5.0, key=f"dollars-{user.id}", placeholder=none
            )
        st.form_submit_button(t("save_quota"), on_click=_set_quota, args=(user,))
    with st.form(f"reset-{user.id}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(t("new_password"), type="password", key=f"password-{user.id}")
        st.form_submit_button(t("set_password"), on_click=_set_password, args=(user,))
    if removable:
        st.button(t("enable" if user.disabled else "disable"), key=f"switch-{user.id}", on_click=_switch, args=(user,))
    if removable and user.disabled:
        with st.form(f"erase-{user.id}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input(t("type_name", name=plain(user.name)), key=f"erase-name-{user.id}", autocomplete="off")
            st.form_submit_button(t("delete_for_good"), on_click=_erase, args=(user,))


def _done(user: User) -> None:
    taken(f"user-menu-{user.id}")
    confirm(t("saved"))


@action
def _set_quota(account: Account, user: User) -> None:
    tokens, dollars = st.session_state[f"tokens-{user.id}"], st.session_state[f"dollars-{user.id}"]
    service().members.set_quota(account.user, user.name, tokens, dollars)
    _done(user)


@action
def _set_password(account: Account, user: User) -> None:
    service().accounts.set_password(account.user, user.name, st.session_state[f"password-{user.id}"])
    _done(user)


@action
def _switch(account: Account, user: User) -> None:
    service().members.set_disabled(account.user, user.name, not user.disabled)
    _done(user)


@action
def _erase(account: Account, user: User) -> None:
    if st.session_state[f"erase-name-{user.id}"].strip() != user.name:
        raise UserError(t("wrong_name"))
    service().members.erase(account.user, user.name)
