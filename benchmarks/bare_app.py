"""The least that a Streamlit chat can be. With no model set, it is an empty page."""

import os

import streamlit as st

st.title("Bare")
if os.environ.get("OPENAI_BASE_URL") and (question := st.chat_input()):
    from openai import OpenAI

    client = st.cache_resource(lambda: OpenAI())()
    messages = [{"role": "user", "content": question}]
    with st.chat_message("assistant"):
        st.write_stream(client.chat.completions.create(model="paced", messages=messages, stream=True))
