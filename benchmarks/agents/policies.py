"""Check with the real Claude Code and Codex that an organisation's policy outlasts Killick.

    python -m benchmarks.agents.policies --bin-dir DIR/node_modules/.bin [CASE ...]

Linux only; needs unshare, ip, git, curl and npm.
"""

import argparse
import asyncio
import json
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.agents import headless, job, tools, users
from benchmarks.agents.company import REGION, ROUTING, SETTINGS, Company
from benchmarks.agents.mock import Mock
from benchmarks.agents.sandbox import (
    PROXY_PORT,
    Checks,
    Ran,
    Sandbox,
    in_namespaces,
    raise_loopback,
)
from benchmarks.agents.script import Script
from tests.support.network import PASSWORD

# AGENT-LOGIN-WAY. `alone` is the agent without Killick, and shows which logins fetch a policy.
# `stale` is `run` after an install that was made on a personal login.
CASES = (
    *(f"claude-{login}-alone" for login in ("key", "token", "team", "max", "bearer", "helper")),
    *("claude-key-run", "claude-token-run", "claude-team-run", "claude-team-stale"),
    *("claude-team-install", "claude-team-env"),
    *("codex-enterprise-alone", "codex-enterprise-run", "codex-enterprise-stale"),
)
_UNMANAGED = ("max", "bearer", "helper")
_CHILDREN = {
    "/by-curl": "curl -s https://code.example/by-curl",
    "/by-git": "git ls-remote https://code.example/by-git",
    "/by-npm": "npm ping --registry https://code.example/by-npm --fetch-retries 0",
    "/to-provider": "curl -s --retry 1 --retry-all-errors https://api.anthropic.com/to-provider",
}
_ARGUMENTS = {
    "claude": ["--allowedTools=Bash", "-p"],
    "codex": ["exec", *headless.CODEX, "-c", "sandbox_workspace_write.network_access=true"],
}


def sign_in(agent: str, login: str, box: Sandbox) -> None:
    names = {"key": "ANTHROPIC_API_KEY", "token": "CLAUDE_CODE_OAUTH_TOKEN"}
    if agent == "codex":
        users.write_chatgpt_login(box, login)
    elif name := (names | {"bearer": "ANTHROPIC_AUTH_TOKEN"}).get(login):
        box.variables[name] = "dummy"
    elif login == "helper":
        box.write_json(".claude/settings.json", {"apiKeyHelper": "echo dummy"})
    else:
        token = {"accessToken": "sk-ant-oat01-dummy", "expiresAt": 2**42, "subscriptionType": login}
        scopes = {"scopes": ["user:inference", "user:profile"]}
        box.write_json(".claude/.credentials.json", {"claudeAiOauth": token | scopes})


async def drive(case: str, box: Sandbox) -> Checks:
    agent, login, way = case.split("-")
    company, script = Company(box.mock), Script()
    box.mock.model = script
    box.variables = {name: value for name, value in box.variables.items() if "STREAMS" not in name}
    box.variables |= await company.start(box.home / "company")
    await box.run("killick", "memory", "add", job.MEMORY)
    checks = await _set_up(agent, login, way, box)
    commands = ["touch forbidden", "; ".join(_CHILDREN.values())]
    script.expect("Finished.", *([tools.shell(agent, command)] for command in commands))
    prefix = ["killick", "run"] if way in ("run", "stale") else []
    ran = await box.run(*prefix, agent, *_ARGUMENTS[agent], job.TURNS[0][0], timeout=90)
    if "Finished." not in ran.out:
        print(f"exit {ran.code}\n{ran.out}\n{ran.err[-2000:]}")
    checks |= {path[1:]: bool(company.saw(path)) for path in _CHILDREN}
    checks |= _policy_checks(agent, login, company, box)
    return checks | (await _killick_checks(way, ran, box) if way not in ("alone", "env") else {})


async def _set_up(agent: str, login: str, way: str, box: Sandbox) -> Checks:
    if way == "stale":
        sign_in(agent, "pro", box)
        await box.run("killick", "install", agent)
    sign_in(agent, login, box)
    if way == "stale":
        doctor = await box.run("killick", "doctor")
        return {"doctor objects": "behind one it drops" in doctor.out}
    if way in ("install", "env"):
        await box.serve(PROXY_PORT)
        if way == "install":
            await box.run("killick", "install", agent)
        box.variables |= json.loads((await box.run("killick", "env", "--json")).out)
    return {}


def _policy_checks(agent: str, login: str, company: Company, box: Sandbox) -> Checks:
    if agent == "codex":
        routes = {(call.host, call.headers.get(ROUTING)) for call in company.saw("/responses")}
        return {"every call in its region": routes == {(REGION, "us")}}
    if login in _UNMANAGED:
        return {"fetches no policy": not company.saw(SETTINGS)}
    attested = [re.search(r"cch=\w+", request) for request in box.mock.requests]
    return {
        "policy fetched": bool(company.saw(SETTINGS)),
        "forbidden command refused": not (box.repo / "forbidden").exists(),
        "cch in every request": bool(attested) and all(attested),
    }


async def _killick_checks(way: str, ran: Ran, box: Sandbox) -> Checks:
    files = (path for path in box.killick_home.glob("**/*") if path.is_file())
    receipt = await box.run("killick", "receipt", "--all", "--json")
    return {
        "memory recalled": any(job.MEMORY in request for request in box.mock.requests),
        "receipt": way == "install" or headless.RECEIPT in ran.err,
        "no password stored": not any(PASSWORD.encode() in path.read_bytes() for path in files),
        "no request refused": not box.mock.refusals,
        "no fail-open": '"fail_opens": 0' in receipt.out,
    }


def drive_one(case: str, bin_dir: Path) -> int:
    raise_loopback()
    with tempfile.TemporaryDirectory(prefix="policy-", ignore_cleanup_errors=True) as scratch:
        checks = asyncio.run(drive(case, Sandbox(Path(scratch), bin_dir, Mock(Script()))))
    failed = [name for name, passed in checks.items() if not passed]
    print(case, f"FAIL, lacking: {', '.join(failed)}" if failed else f"OK: {', '.join(checks)}")
    return int(bool(failed))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"by default {', '.join(CASES)}")
    parser.add_argument("--bin-dir", type=Path, required=True, help="holds agents' executables")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return drive_one(*options.cases, options.bin_dir)
    command = [sys.executable, "-m", "benchmarks.agents.policies", "--inside"]
    command.append(f"--bin-dir={options.bin_dir.resolve()}")
    codes = [in_namespaces([*command, case]) for case in options.cases or CASES]
    print(f"{codes.count(0)} of {len(codes)} passed")
    return int(any(codes))


if __name__ == "__main__":
    sys.exit(main())
