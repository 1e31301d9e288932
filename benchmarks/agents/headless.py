"""The job without a terminal, by each way of reaching Killick."""

import json
import shlex

from benchmarks.agents import clouds, job, sockets, users
from benchmarks.agents.sandbox import INTERCEPT_PORT, PROXY_PORT, Checks, Sandbox

RECEIPT = "Killick receipt"
CLAUDE = ["--allowedTools=Read,Edit,Bash,Agent", "--permission-mode=acceptEdits"]
# Codex does not wait for MCP servers, and the mock answers sooner than any model.
CODEX = ["-s", "workspace-write", "-c", "mcp_optional_startup_grace_ms=30000"]
# Killick's home is under /tmp here, and must be as read-only to Codex's commands as a real one.
CODEX += ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
GEMINI = ["--skip-trust", "--yolo", "-m", "pro"]

# The first turn's arguments, what the second adds to resume, and what precedes the prompt.
_ARGUMENTS = {
    "claude": (CLAUDE, ["--continue"], ["-p"]),
    "codex": (["exec", *CODEX], ["resume", "--last"], []),
    "gemini": (GEMINI, ["--resume", "latest"], ["-p"]),
    "opencode": (["run", "--pure"], ["--continue"], []),
}


async def drive(agent: str, route: str, box: Sandbox) -> Checks:
    has_mcp = route == "install" or (route != "intercept" and agent != "gemini")
    box.mock.model = model = job.Job(agent, box.repo, has_mcp)
    command, (common, resume, last) = await _set_up(agent, route, box), _ARGUMENTS[agent]
    settings = {path: path.read_bytes() for path in box.home.glob("**/*") if path.is_file()}
    for extra, (prompt, answer) in zip(([], resume), job.TURNS, strict=True):
        argv = [*command, *common, *extra, *last, prompt]
        ran = await box.run(*argv)
        if ran.code or answer not in ran.out:
            print(f"exit {ran.code}: {shlex.join(argv)}\n{ran.out}\n{ran.err[-2000:]}")
            return {f"answered {answer}": False}
    checks = model.checks() | clouds.checks(route, box)
    if agent == "codex" and route in sockets.ROUTES:
        checks |= sockets.checks(route, box)
    if route == "install":
        doctor = await box.run("killick", "doctor")
        return checks | {"doctor agrees": not doctor.code and "always routed; last" in doctor.out}
    checks["settings untouched"] = all(path.read_bytes() == old for path, old in settings.items())
    return checks | ({} if route == "intercept" else {"receipt on exit": RECEIPT in ran.err})


async def _set_up(agent: str, route: str, box: Sandbox) -> list[str]:
    """The command that starts the agent on this route."""
    if route == "gateway":
        users.give_own_gateway(agent, box)
    elif route == "subscription":
        users.subscribe(agent, box)
    elif route in clouds.CLAUDE:
        clouds.move_to(route, agent, box)
    elif route == "dropped":
        sockets.interrupt(box)
    elif route == "http":
        box.mock.takes_websockets = False
    elif route == "install":
        await box.serve(PROXY_PORT)
        print((await box.run("killick", "install", agent)).err, end="")
        return [agent]
    elif route == "intercept":
        await box.serve(INTERCEPT_PORT, "--intercept")
        box.variables |= json.loads((await box.run("killick", "env", "--intercept", "--json")).out)
        return [agent]
    return ["killick", "run", agent]
