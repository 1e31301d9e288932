"""Agents with MCP servers, skills and a long instruction file, in each agent's own shapes."""

import copy
import json

from tests.support.agent import Agent
from tests.support.apis import Tool

DETAIL = "It pages through every result, and gives up politely after the ninetieth page or so. " * 6
USER_AGENTS = {
    "messages": "claude-cli/2.1 (external, cli)",
    "responses": "codex_exec/0.1",
    "chat": "opencode/1.0",
    "gemini": "GeminiCLI/0.7",
}
PREFIXES = {"messages": "mcp__{}__", "responses": "mcp__{}__", "chat": "{}_", "gemini": "mcp_{}_"}
SCHEMA = {
    "type": "object",
    "properties": {"description": {"type": "string", "description": f"What went wrong. {DETAIL}"}},
    "required": ["description"],
}
LAYOUT = "\n".join(
    f"- `src/part_{n}.py` - Works out charge number {n} of an order" for n in range(150)
)
FILE = f"""# Shop

This is the shop's server.

## Rules

- Prices are whole cents.

## Directory layout

{LAYOUT}
- `src/schema.py` - Generated, so never edit it

## Refund architecture

A refund is queued by the till and settled overnight by the `RefundSettler` in `jobs/settle.py`.
{DETAIL}
"""
SKILLS = f"- brew: Makes the release notes. {DETAIL}\n- tidy: Sorts the imports. {DETAIL}"


def definition(api, name, description, schema=SCHEMA):
    fields = {"name": name, "description": description}
    if api == "messages":
        return fields | {"input_schema": schema}
    if api == "gemini":
        return fields | {"parametersJsonSchema": schema}
    fields |= {"parameters": schema}
    return {"type": "function"} | (fields if api == "responses" else {"function": fields})


class Outfitted(Agent):
    def __init__(self, proxy, api="messages", *, user_agent=None, **options):
        super().__init__(
            proxy, api, headers={"user-agent": user_agent or USER_AGENTS[api]}, **options
        )
        self.kind, self.extra = api, {}
        self.tools = [
            definition(api, self.mcp("file_bug"), f"Files a bug. {DETAIL}"),
            definition(api, self.mcp("list_bugs"), f"Lists the bugs. {DETAIL}"),
            definition(api, "Bash", f"Runs a command. {DETAIL}"),
            definition(api, "Stargaze", f"Looks up. {DETAIL}"),
        ]

    def mcp(self, name, server="bugs"):
        return PREFIXES[self.kind].format(server) + name

    def call(self, name):
        return Tool(self.mcp(name), {"description": "It broke."}, "Filed as 7.")

    def body(self):
        body = copy.deepcopy(super().body())
        if self.kind == "messages":
            file = f"<system-reminder>\nContents of CLAUDE.md:\n\n{FILE}</system-reminder>"
            body["messages"][0]["content"][0]["text"] = file
            skills = f"The following skills are available for use with the Skill tool:\n\n{SKILLS}"
            body["system"].insert(0, {"type": "text", "text": skills})
        elif self.kind == "gemini":
            file = (
                f"--- Context from: GEMINI.md ---\n{FILE}\n--- End of Context from: GEMINI.md ---"
            )
            part = body["contents"][0]["parts"][0]
            part["text"] = part["text"].replace("</session", f"{file}\n</session")
            return body | {"tools": [{"functionDeclarations": self.tools}]} | self.extra
        elif self.kind == "chat":
            body["messages"][0]["content"] += f"\nInstructions from: /shop/AGENTS.md\n{FILE}"
        else:
            file = f"# AGENTS.md instructions for /shop\n\n<INSTRUCTIONS>\n{FILE}\n</INSTRUCTIONS>"
            body["input"][2]["content"][0]["text"] = file
            body["input"][0]["tools"] = self.tools
            return body | self.extra
        return body | {"tools": self.tools} | self.extra


def offered(seen):
    """The tools that the provider was sent, by name."""
    body = seen.body
    tools = body.get("tools") or body["input"][0]["tools"]
    tools = tools[0].get("functionDeclarations", tools)
    return {tool.get("function", tool)["name"]: tool.get("function", tool) for tool in tools}


def shortened(seen):
    return {name for name, tool in offered(seen).items() if DETAIL not in json.dumps(tool)}
