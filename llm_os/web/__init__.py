"""The browser face, in Streamlit."""
