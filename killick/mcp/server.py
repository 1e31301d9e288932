"""The tools on the SDK's plain server.

Its higher-level server always offers resources and prompts too, for which agents then add tools
of their own to every request.
"""

import asyncio
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from pydantic import TypeAdapter, ValidationError

from killick.mcp.tools import Tools
from killick_core.errors import KillickError
from killick_core.local.files import valid_text
from killick_core.model.pictures import split_pictures

_WRITERS = ("remember", "forget")


def build_server(tools: Tools) -> Server[Any]:
    methods: list[Any] = [tools.expand, tools.recall, tools.remember, tools.forget, tools.receipt]
    # An adapter for a function describes its arguments, and calls it once they are valid.
    adapters: dict[str, TypeAdapter[str]] = {m.__name__: TypeAdapter(m) for m in methods}
    listed = [_describe(m.__name__, m.__doc__, adapters[m.__name__]) for m in methods]

    async def list_tools(context: object, parameters: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in adapters:
            return _result(f"there is no tool {call.name}", is_error=True)
        try:
            text = await asyncio.to_thread(
                adapters[call.name].validate_python, call.arguments or {}
            )
        except KillickError as error:
            return _result(str(error), is_error=True)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            return _result("; ".join(faults), is_error=True)
        return _with_pictures(text) if call.name == "expand" else _result(text)

    return Server(
        "killick", version=version("killick"), on_list_tools=list_tools, on_call_tool=call_tool
    )


async def serve_on_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _describe(name: str, description: str | None, adapter: TypeAdapter[str]) -> types.Tool:
    schema = adapter.json_schema()
    for argument in schema["properties"].values():
        del argument["title"]  # it repeats the name, in every request
    hints = types.ToolAnnotations(
        read_only_hint=name not in _WRITERS, destructive_hint=False, open_world_hint=False
    )
    return types.Tool(name=name, description=description, input_schema=schema, annotations=hints)


def _with_pictures(original: str) -> types.CallToolResult:
    rest, pictures = split_pictures(original)
    result = _result(rest if rest.strip() or not pictures else "The picture that was left out:")
    result.content += [types.ImageContent(data=data, mime_type=kind) for kind, data in pictures]
    return result


def _result(text: str, *, is_error: bool = False) -> types.CallToolResult:
    carried = valid_text(text)  # MCP cannot carry a lone surrogate
    return types.CallToolResult(content=[types.TextContent(text=carried)], is_error=is_error)
