"""`killick mcp`."""

import os

import click

from killick_core.local.home import find_home
from killick_core.local.project import current_project


@click.command()
def mcp() -> None:
    """Serve expand, recall, remember, forget and receipt to an agent, over MCP on stdin.

    `killick run` and `killick install` set this up for you. For any other MCP client, add a
    server whose command is `killick mcp`, started in the project's directory.
    """
    import asyncio

    from killick.mcp.server import build_server, serve_on_stdio
    from killick.mcp.tools import Tools

    run, private = os.environ.get("KILLICK_RUN"), os.environ.get("KILLICK_PRIVATE") == "1"
    asyncio.run(serve_on_stdio(build_server(Tools(find_home(), current_project(), run, private))))
