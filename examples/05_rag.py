"""Answers from the library, with citations and checked figures. The file stays in your library."""

from llm_os import Agent, Library

Library().add_bytes(
    "fleet.md", b"# Fleet\n\nThe synthetic ferry Tern carried 412,000 passengers in 2025.", vectors=False
)
result = Agent(tools=["search_library", "read_document"]).run_sync("How many passengers did the Tern carry?")
print(result.text)
for citation in result.citations:
    print(f"[{citation['n']}] {citation['document']}")
for check in result.checks:
    print(check["text"], check["status"])
