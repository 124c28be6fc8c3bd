"""The model and the switches of one conversation."""

import streamlit as st

from assistants.specialists.roles import SPECIALISTS, TOOL_NAMES
from llm_os.service.conversations import Options
from llm_os.service.core import Account
from llm_os.service.models import model_label
from llm_os.web.markup import plain
from llm_os.web.process import service
from llm_os.web.strings import t
from storage.tables import Conversation


def show(account: Account, conversation: Conversation | None) -> None:
    """Before the first question there is no conversation, and the choices wait in the session."""
    models = service().models
    options = Options(conversation.model, conversation.switched_off) if conversation else None
    options = options or st.session_state.get("options", Options())
    default, choices = models.default(), models.choices()
    current = options.model or default
    prefix = f"option-{conversation.id if conversation else ''}-"

    def changed() -> None:
        picked = st.session_state.get(f"{prefix}model-{current}")
        off = [name for name in (*TOOL_NAMES, *SPECIALISTS) if not st.session_state[prefix + name]]
        chosen = Options(picked if picked != default and picked in choices else None, off)
        if conversation:
            account.conversations.configure(conversation.id, chosen)
        else:
            st.session_state.options = chosen

    label = plain(model_label(current)) if current else t("no_model")
    with st.popover(label, icon=":material/tune:", type="tertiary", key="options-menu"):
        if current:
            offered = list(dict.fromkeys([current, *choices]))
            st.selectbox(
                t("model"), offered, format_func=model_label, key=f"{prefix}model-{current}", on_change=changed
            )
        with st.container(horizontal=True, gap="large"):
            for heading, names in (("tools", TOOL_NAMES), ("specialists", SPECIALISTS)):
                with st.container(gap="xsmall", width="content"):
                    st.caption(t(heading))
                    for name in names:
                        st.toggle(t(name), name not in options.switched_off, key=prefix + name, on_change=changed)
