"""A synthetic MCP server, made with the official SDK. Arguments: a transport, and a port."""

import asyncio
import os
import sys

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("depot", log_level="ERROR")
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))
orders = []


@reads
def stock(item: str) -> str:
    """How many of an item there are."""
    return f"There are 4,812 {item}. Orders so far: {len(orders)}."


@server.tool()
def order(item: str) -> str:
    """Order an item."""
    orders.append(item)
    return f"Ordered {item}."


@reads
async def slow() -> str:
    await asyncio.sleep(600)
    return "Late."


@reads
def huge(megabytes: int) -> str:
    return "word " * (megabytes * 200_000)


@reads
def crash() -> str:
    os._exit(1)


@reads
def environment() -> str:
    return " ".join(os.environ)


if __name__ == "__main__":
    server.run(sys.argv[1], **({"port": int(sys.argv[2])} if sys.argv[2:] else {}))
