"""`llm-os eval`: measures, scored by code."""
