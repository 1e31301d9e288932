"""Drive a real coding agent through Killick, against a mock model API.

    python -m benchmarks.agents.drive claude --bin-dir DIR/node_modules/.bin --route run

Linux only; needs unshare, ip and git, and tmux for the `terminal` route.
"""

import argparse
import asyncio
import json
import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks.agents import job, terminal, users
from benchmarks.agents.sandbox import (
    INTERCEPT_PORT,
    MOCK_PORT,
    PROXY_PORT,
    Sandbox,
    enter_namespaces,
)

ROUTES = {
    "run": "`killick run AGENT`",
    "gateway": "the same, by a user who already has a base URL and an HTTP proxy",
    "subscription": "the same, on a login in place of an API key",
    "install": "`killick install AGENT`, then the plain command",
    "intercept": "`killick serve --intercept`, with no base URL",
    "terminal": "`killick run AGENT` interactively, in tmux",
}
BUDGET_TOKENS = "2500"

# The first turn's arguments, and what the second adds to resume. The prompt comes last.
_TOOLS = "--allowedTools=Read,Edit,Bash,Agent"
ARGUMENTS = {
    "claude": ([_TOOLS, "--permission-mode=acceptEdits"], ["--continue"], ["-p"]),
    "codex": (
        ["exec", "-s", "workspace-write", "-c", terminal.WAIT_FOR_MCP],
        ["resume", "--last"],
        [],
    ),
    "gemini": (["--skip-trust", "--yolo", "-m", "pro"], ["--resume", "latest"], ["-p"]),
    "opencode": (["run", "--pure"], ["--continue"], []),
}


async def set_up(agent: str, route: str, box: Sandbox) -> list[str]:
    """The command that starts the agent on this route."""
    if route == "gateway":
        users.give_own_gateway(agent, box)
    elif route == "subscription":
        users.subscribe(agent, box)
    elif route == "install":
        await box.serve(PROXY_PORT)
        print((await box.run("killick", "install", agent)).err, end="")
        return [agent]
    elif route == "intercept":
        await box.serve(INTERCEPT_PORT, "--intercept")
        box.variables |= json.loads((await box.run("killick", "env", "--intercept", "--json")).out)
        return [agent]
    return ["killick", "run", agent]


async def headless(agent: str, route: str, box: Sandbox) -> dict[str, bool]:
    command, (common, resume, last) = await set_up(agent, route, box), ARGUMENTS[agent]
    settings = {path: path.read_bytes() for path in box.home.glob("**/*") if path.is_file()}
    for extra, (prompt, answer) in zip(([], resume), job.TURNS, strict=True):
        argv = [*command, *common, *extra, *last, prompt]
        ran = await box.run(*argv)
        if ran.code or answer not in ran.out:
            print(f"exit {ran.code}: {shlex.join(argv)}\n{ran.out}\n{ran.err[-2000:]}")
            return {f"answered {answer}": False}
    if route == "install":
        doctor = await box.run("killick", "doctor")
        return {"doctor agrees": doctor.code == 0 and "always routed; last call" in doctor.out}
    checks = {"settings untouched": all(path.read_bytes() == old for path, old in settings.items())}
    if command[0] == "killick":
        checks["receipt on exit"] = terminal.RECEIPT in ran.err
        checks["no fail-open"] = "No fail-opens" in ran.err
    return checks


async def drive(options: argparse.Namespace, box: Sandbox) -> dict[str, bool]:
    agent, route = options.agent, options.route
    has_mcp = route == "install" or (route != "intercept" and agent != "gemini")
    mock = job.Mock(agent, box.repo, has_mcp, options.record)
    runner = await mock.start(MOCK_PORT)
    box.variables["KILLICK_COMPACTION__BUDGET_TOKENS"] = BUDGET_TOKENS
    users.sign_in(agent, box)
    await box.run("killick", "memory", "add", job.MEMORY)
    try:
        if route == "terminal":
            checks = await terminal.converse(agent, box, options.record)
        else:
            checks = await headless(agent, route, box)
    finally:
        await runner.cleanup()
    ways = ["original back by command", "original back by MCP"][: 1 + has_mcp]
    return checks | {
        "file edited": job.NEW in (box.repo / "calc.py").read_text(),
        "shell output seen": mock.saw(job.SHELL_OUTPUT),
        "memory recalled": mock.saw("MEMORY-7"),
        "compacted": bool(mock.recovery),
        **dict(zip(ways, [*mock.recovered, False, False], strict=False)),
    }


def main() -> int:
    routes = "; ".join(f"{name}: {what}" for name, what in ROUTES.items())
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("agent", choices=list(ARGUMENTS))
    parser.add_argument("--bin-dir", type=Path, required=True, help="holds the agent's executable")
    parser.add_argument("--route", choices=list(ROUTES), default="run", help=routes)
    parser.add_argument("--record", type=Path, help="keep the requests and both homes here")
    options = parser.parse_args()
    if not (options.bin_dir / options.agent).is_file():
        sys.exit(f"there is no {options.agent} in {options.bin_dir}")
    enter_namespaces()
    if options.record:
        options.record.mkdir(parents=True, exist_ok=True)
    keep = options.record and tempfile.mkdtemp(prefix="sandbox-", dir=options.record.resolve())
    with tempfile.TemporaryDirectory(prefix="drive-", ignore_cleanup_errors=True) as root:
        checks = asyncio.run(drive(options, Sandbox(Path(keep or root), options.bin_dir.resolve())))
    failed = [name for name, passed in checks.items() if not passed]
    verdict = f"FAIL, lacking: {', '.join(failed)}" if failed else f"OK: {', '.join(checks)}"
    print(f"{options.agent} {options.route} {verdict}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
