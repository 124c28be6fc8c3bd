"""The Account page: a user's own usage, time zone, keys, sign-in and data."""

import streamlit as st

from assistants.schedules.timing import on_the_clock, zones
from llm_os.service.accounts import MIN_PASSWORD
from llm_os.service.core import Account
from llm_os.web import spending
from llm_os.web.guard import ADDRESS_HEADER
from llm_os.web.markup import plain
from llm_os.web.process import service
from llm_os.web.sign_in import action
from llm_os.web.strings import t
from llm_os.web.widgets import clear_cookie, confirm, download_link, explained, link, set_cookie, show_notices
from storage.errors import UserError


def show(account: Account) -> None:
    st.title(t("account"), anchor=False)
    show_notices()
    user = account.user
    [spent] = [spent for each, spent in service().members.usage(user) if each.id == user.id]
    st.write(plain(t("used_this_month", used=spending.against_quota(user, spent))))
    st.session_state["time-zone"] = account.schedules.time_zone
    offered = list(dict.fromkeys([account.schedules.time_zone, *zones().values()]))
    st.selectbox(t("time_zone"), offered, key="time-zone", on_change=_set_zone, width=320)
    _keys(account)
    _signing_in(account)
    _data(account)


def _keys(account: Account) -> None:
    st.header(t("api_keys"), anchor=False)
    origin = st.context.headers.get("origin", "")
    st.markdown(f"{t('api_keys_note', address=f'`{origin}/v1`')} [{t('api_docs')}](/api/docs)")
    with st.form("new-key", border=False, clear_on_submit=True), st.container(horizontal=True):
        label = t("key_purpose")
        st.text_input(label, placeholder=label, key="key-name", label_visibility="collapsed", autocomplete="off")
        st.form_submit_button(t("create_key"), on_click=_create_key)
    if key := st.session_state.pop("new-key-shown", None):
        st.success(t("key_once"))
        st.code(key, None, wrap_lines=True)
    for each in account.keys.all():
        with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
            with st.container(gap=None):
                st.text(f"{each.name} …{each.ending}".strip())
                used = each.used_at and on_the_clock(each.used_at, account.schedules.time_zone)
                st.caption(t("key_used", time=used) if used else t("key_unused"))
            st.button(t("revoke"), key=f"revoke-{each.id}", type="tertiary", on_click=_revoke, args=(each.id,))


def _signing_in(account: Account) -> None:
    accounts, user = service().accounts, account.user
    st.header(t("signing_in"), anchor=False)
    if service().settings.oidc:
        st.write(t("sign_on_connected")) if accounts.is_connected(user) else link("/auth/oidc", t("connect_sign_on"))
    if user.password_hash:
        with st.expander(t("change_password")), st.form("password", border=False):
            present = st.text_input(t("present_password"), type="password", autocomplete="current-password")
            new = st.text_input(t("new_password"), type="password", placeholder=t("password_rule", n=MIN_PASSWORD))
            again = st.text_input(t("password_again"), type="password")
            if st.form_submit_button(t("set_password")):
                with explained():
                    if new != again:
                        raise UserError(t("passwords_differ"))
                    set_cookie(accounts.change_password(user, present, new, st.context.headers.get(ADDRESS_HEADER, "")))


def _data(account: Account) -> None:
    st.header(t("your_data"), anchor=False)
    download_link("/account/export.zip", t("export_everything"))
    is_owner = account.user.id == service().accounts.owner().id
    with st.expander(t("delete_everything")), st.form("erase", border=False):
        st.write(t("delete_owner_note" if is_owner else "delete_account_note"))
        typed = st.text_input(t("type_name", name=plain(account.user.name)), autocomplete="off")
        if st.form_submit_button(t("delete_for_good"), icon=":material/delete:"):
            with explained():
                if typed.strip() != account.user.name:
                    raise UserError(t("wrong_name"))
                service().members.erase(account.user, account.user.name)
                clear_cookie()


@action
def _set_zone(account: Account) -> None:
    service().accounts.set_time_zone(account.user, st.session_state["time-zone"])
    confirm(t("saved"))


@action
def _create_key(account: Account) -> None:
    _, st.session_state["new-key-shown"] = account.keys.create(st.session_state["key-name"])


@action
def _revoke(account: Account, key_id: str) -> None:
    account.keys.revoke(key_id)
