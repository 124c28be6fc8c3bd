"""Tools from an MCP server. This one is LLM OS's own; any command or url will do."""

import os
import sys

from llm_os import Agent, mcp_tools

ours = {name: value for name, value in os.environ.items() if name == "LLM_OS_HOME"}
with mcp_tools("library", command=sys.executable, args=["-m", "llm_os", "mcp"], env=ours) as tools:
    print([each.name for each in tools])
    print(Agent(tools=tools).run_sync("Which documents do I have?").text)
