"""What an admin adds to a server: Python tools, hooks and MCP servers."""
