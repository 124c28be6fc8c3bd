"""The orchestrator and the specialists: a prompt file and a tool list each."""
