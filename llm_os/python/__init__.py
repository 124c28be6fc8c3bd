"""The Python API. Its names are imported from `llm_os`."""
