"""LLM OS: a self-hosted assistant for documents and numbers."""

__all__: list[str] = []
