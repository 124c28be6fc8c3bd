"""`serve`."""

import click

from llm_os.cli.invocation import Invocation, invoked
from llm_os.cli.runs import YES


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=8501, show_default=True)
@click.option("--headless", is_flag=True, help="Do not open a browser.")
def serve(host: str, port: int, headless: bool) -> None:
    """Start the app."""
    from llm_os.web.launch import launch

    launch(host, port, open_browser=not headless)


@click.command()
@YES
@invoked
def mcp(call: Invocation, yes: bool) -> None:
    """Offer the library and `ask` to another assistant, over MCP on standard input and output."""
    from llm_os.cli import mcp_server

    mcp_server.serve(call, yes=yes)
