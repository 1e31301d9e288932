"""Standing context with real agents and real MCP servers, as a share of going direct.

    npm install --prefix DIR @modelcontextprotocol/server-filesystem \\
        @modelcontextprotocol/server-github @playwright/mcp @notionhq/notion-mcp-server
    python -m benchmarks.standing --bin-dir AGENTS --servers DIR/node_modules/.bin [CASE ...]

The agent runs once direct. Those requests are replayed through Killick as ten sessions. Then the
agent runs under `killick run`, and calls a tool that was shortened. Linux only, as
`benchmarks.agents` is.
"""

import argparse
import asyncio
import json
import re
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp

from benchmarks.agents import headless, tools, users
from benchmarks.agents.job import is_side
from benchmarks.agents.mock import Mock
from benchmarks.agents.replies import Call, Json, Reply
from benchmarks.agents.sandbox import (
    MOCK,
    MOCK_PORT,
    PROXY_PORT,
    Checks,
    Sandbox,
    in_namespaces,
    raise_loopback,
)
from killick_core.model.tokens import count_tokens
from proxy.dialects import dialect_for
from proxy.dialects.document import Document
from receipts.standing_records import IDLE_SESSIONS

SERVERS = {
    "files": "mcp-server-filesystem",
    "github": "mcp-server-github",
    "playwright": "playwright-mcp",
    "notion": "notion-mcp-server",
}
TRIMMING = {"KILLICK_STANDING__SHORTEN": "all", "KILLICK_STANDING__INSTRUCTIONS_ON_DEMAND": "true"}
PROMPT, ANSWER = "Have a look around.", "ANSWER-ONE"
DEFINITION = "Its full definition"
_UUID = re.compile(r"[0-9a-f]{8}(?=(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|(?<=ses_)\w{8}")


@dataclass(frozen=True)
class Case:
    agent: str
    arguments: list[str]  # up to the prompt
    last_calls: list[Call]  # of the session after the ten, one a round
    shows: str  # in the last call's result
    prefix: str = ""  # of the file server's tools, where the agent does not defer them
    settings: dict[str, str] = field(default_factory=dict)
    defers: bool = False


_CLAUDE = ["--allowedTools=Read,Bash,ListAgents,mcp__files", "--permission-mode=acceptEdits", "-p"]
_INFO = "mcp__files__get_file_info"
_FILE, _SIZE = {"path": "calc.py"}, "isFile: true"
CASES = {
    "gemini": Case(
        "gemini",
        [*headless.GEMINI, "-p"],
        [("mcp_files_get_file_info", _FILE)],
        _SIZE,
        "mcp_files_",
    ),
    "opencode": Case(
        "opencode", ["run", "--pure"], [("files_get_file_info", _FILE)], _SIZE, "files_"
    ),
    "claude-trimming": Case("claude", _CLAUDE, [("ListAgents", {})], "agent", settings=TRIMMING),
    # With its servers set to `alwaysLoad`, so that it does not defer them itself.
    "claude-deferring": Case(
        "claude",
        _CLAUDE,
        [("ToolSearch", {"query": f"select:{_INFO}"}), (_INFO, _FILE)],
        _SIZE,
        "mcp__files__",
        defers=True,
    ),
    "codex-trimming": Case(
        "codex",
        ["exec", *headless.CODEX, "-m", "gpt-5.5"],
        [("list_mcp_resources", {})],
        "resources",
        settings=TRIMMING,
    ),
}


@dataclass
class Model:
    """Makes its calls, one a round, and answers."""

    calls: list[Call]

    def __call__(self, request: Json) -> Reply:
        if is_side(request):
            return Reply("Side answer")
        done = max(map(int, re.findall(r"_mock(\d+)_", json.dumps(request))), default=0)
        return Reply(
            "Working." if self.calls[done:] else ANSWER, self.calls[done : done + 1], done + 1
        )


def add_servers(case: Case, box: Sandbox, commands: dict[str, list[str]]) -> None:
    plain = {name: {"command": c[0], "args": c[1:]} for name, c in commands.items()}
    if case.agent == "claude":
        loaded = {name: server | {"alwaysLoad": case.defers} for name, server in plain.items()}
        box.write_json(".claude.json", {"mcpServers": loaded if case.defers else plain})
        box.variables |= dict.fromkeys(("MCP_TIMEOUT", "MCP_CONNECT_TIMEOUT_MS"), "90000")
    elif case.agent == "gemini":
        settings = json.loads((box.home / ".gemini/settings.json").read_text())
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        box.write_json(".gemini/settings.json", settings | {"mcpServers": plain})
    elif case.agent == "opencode":
        path = ".config/opencode/opencode.json"
        local = {n: {"type": "local", "command": c, "timeout": 90_000} for n, c in commands.items()}
        box.write_json(path, json.loads((box.home / path).read_text()) | {"mcp": local})
    else:
        with (box.home / ".codex/config.toml").open("a") as config:
            for name, (command, *arguments) in commands.items():
                config.write(f"[mcp_servers.{name}]\ncommand = {json.dumps(command)}\n")
                config.write(f"args = {json.dumps(arguments)}\n")


async def run_session(box: Sandbox, command: list[str], calls: list[Call]) -> list[Json]:
    """The requests of its conversation, as the mock received them."""
    box.mock.model, before = Model(calls), len(box.mock.requests)
    ran = await box.run(*command, PROMPT, timeout=300)
    if ran.code or ANSWER not in ran.out:
        sys.exit(f"exit {ran.code}: {command}\n{ran.out}\n{ran.err[-2000:]}")
    recorded = sorted((box.mock.record or Path()).glob("*.json"))[before:]
    requests = [json.loads(path.read_text()) for path in recorded]
    return [request for request in requests if not is_side(request["body"])]


async def replay(requests: list[Json], session: int) -> None:
    """As another session: with other ids, and another prompt."""
    text = _UUID.sub(f"{session:08}", json.dumps(requests)).replace(PROMPT, f"Task {session}.")
    text = text.replace('"bound:', '"replayed:')  # the mock signed them against the old prompt
    async with aiohttp.ClientSession(f"http://127.0.0.1:{PROXY_PORT}") as client:
        for request in json.loads(text):
            headers = request["headers"].items()
            kept = {k: v for k, v in headers if k.lower() not in ("host", "content-length")}
            async with client.post(request["path"], json=request["body"], headers=kept) as reply:
                reply.raise_for_status()
                await reply.read()


def tokens_of(request: Json) -> int:
    """Of a first request: its text as text, and the tools that are not deferred as compact JSON."""
    dialect, body = dialect_for(request["path"].partition("?")[0]), request["body"]
    assert dialect
    loaded = [tool for tool in body.get("tools", []) if not tool.get("defer_loading")]
    rest = Document(dialect, json.dumps(body | {"tools": []}).encode()).conversation.tokens
    return rest + count_tokens(json.dumps(loaded, separators=(",", ":"), ensure_ascii=False))


async def measure(name: str, box: Sandbox, options: argparse.Namespace) -> Checks:
    case = CASES[name]
    users.sign_in(case.agent, box)
    users.give_own_gateway(case.agent, box)
    box.variables = {k: v for k, v in box.variables.items() if "_PROXY" not in k} | case.settings
    commands = {server: [str(options.servers / SERVERS[server])] for server in options.server}
    add_servers(
        case, box, commands | {"files": [str(options.servers / SERVERS["files"]), str(box.repo)]}
    )
    for file in ("AGENTS.md", "CLAUDE.md", "GEMINI.md") if options.instructions else ():
        (box.repo / file).write_text(options.instructions.read_text())
    runner = await box.mock.start(MOCK_PORT)
    usual: list[Call] = [(f"{case.prefix}list_directory", {"path": "."})] if case.prefix else []
    usual += [] if case.agent == "codex" else [tools.read(case.agent, box.repo / "calc.py")]
    direct = await run_session(box, [case.agent, *case.arguments], usual)
    await box.serve(PROXY_PORT, "--upstream", MOCK)
    for session in range(IDLE_SESSIONS):
        await replay(direct, session)
    await asyncio.sleep(1)  # uses are recorded in the background
    through = await run_session(
        box, ["killick", "run", case.agent, *case.arguments], case.last_calls
    )
    await runner.cleanup()
    before, after = tokens_of(direct[0]), tokens_of(through[0])
    print(f"{name}: {before:,} tokens direct, {after:,} through Killick: {after / before:.3f}")
    receipt = await box.run("killick", "receipt", "--all", "--json")
    return _checks(case, through) | {
        "no request refused": not box.mock.refusals,
        "no fail-open": '"fail_opens": 0' in receipt.out,
    }


def _checks(case: Case, requests: list[Json]) -> Checks:
    first, last = requests[0]["body"], requests[-1]["body"]
    history = last.get("messages") or last.get("input") or last["contents"]
    result = [item for item in map(json.dumps, history) if "_mock" in item][-1]
    checks = {
        "the tool answered": case.shows in result.partition("[Killick had shortened")[0],
        "the tools stayed the same": first["tools"] == last["tools"],
    }
    if not case.defers:
        return checks | {"its definition came back": DEFINITION in result}
    deferred = {tool["name"] for tool in first["tools"] if tool.get("defer_loading")}
    loaded = '"tool_reference"' in json.dumps(history)
    return checks | {"it was deferred, then loaded": _INFO in deferred and loaded}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}")
    folder = {"type": lambda name: Path(name).resolve(), "required": True}
    parser.add_argument("--bin-dir", help="holds the agents' executables", **folder)
    parser.add_argument("--servers", help="holds the MCP servers' executables", **folder)
    parser.add_argument("--server", nargs="+", choices=list(SERVERS), default=list(SERVERS))
    parser.add_argument("--instructions", type=Path, help="the project's instruction file")
    parser.add_argument("--record", type=Path, help="keep the requests and both homes here")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    if not options.inside:
        command = [sys.executable, "-m", "benchmarks.standing", *sys.argv[1:]]
        return max(in_namespaces([*command, "--inside", name]) for name in options.cases or CASES)
    raise_loopback()
    with tempfile.TemporaryDirectory(prefix="standing-", ignore_cleanup_errors=True) as scratch:
        root = Path(tempfile.mkdtemp(prefix=f"{options.inside}-", dir=options.record or scratch))
        box = Sandbox(root.resolve(), options.bin_dir, Mock(Model([]), root))
        checks = asyncio.run(measure(options.inside, box, options))
    failed = [name for name, passed in checks.items() if not passed]
    print(f"  FAIL, lacking: {', '.join(failed)}" if failed else f"  OK: {', '.join(checks)}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
