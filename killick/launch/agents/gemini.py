"""Gemini CLI. It takes extra settings from root-owned files only, so hooks need `install`."""

import os
import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from killick.launch.agents.clouds import GEMINI_ON_VERTEX, Client, cloud_route
from killick.launch.agents.headless import HeadlessWorker, Work, failure
from killick.launch.agents.launcher import Invocation, Launcher, is_on
from killick.launch.agents.variables import dotenv_variables
from killick.launch.agents.wiring import HOOK_SECONDS, Wiring, loopback_exemption
from killick.launch.config_edits.formats import JSON, Table, lookup, read_settings
from killick.launch.config_edits.journal import Change
from killick_core.errors import KillickError
from killick_core.local.network import Network

_BASE_URL = "GOOGLE_GEMINI_BASE_URL"
_API_KEY, _VERTEX = "gemini-api-key", "vertex-ai"
_CONTAINED = "a sandbox container cannot reach Killick, so Gemini CLI goes direct"
_SYSTEM = {
    "darwin": "/Library/Application Support/GeminiCli",
    "win32": "C:/ProgramData/gemini-cli",
}
_HOOKS = {"AfterAgent": "stop", "BeforeTool": "pre-tool-use", "AfterTool": "post-tool-use"}


class Gemini(Launcher, HeadlessWorker):
    name = "gemini"
    package = "npm install -g @google/gemini-cli"
    overridden_by = "a variable, a nearer .env file, or a folder that Gemini CLI does not trust"
    upstream = "gemini"

    def launch(self, wiring: Wiring, arguments: Sequence[str], scratch: Path) -> Invocation:
        if _uses_container(arguments):
            return Invocation(list(arguments), direct=_CONTAINED)
        own = _variables(arguments)
        if _sign_in() == _VERTEX:
            route = cloud_route(wiring, [GEMINI_ON_VERTEX], Client(own))
            return Invocation(list(arguments), loopback_exemption(own) | route.variables)
        variables = loopback_exemption(own) | {_BASE_URL: wiring.base_url(own.get(_BASE_URL))}
        if _needs_sign_in_named():
            variables["GEMINI_CLI_AUTH_OVERRIDE"] = _API_KEY
        direct = self.bypass()
        if wiring.launch.private and not (direct or _sign_in()):
            direct = "Gemini CLI will ask how to sign in, and on a Google login it goes direct"
        return Invocation(list(arguments), variables, direct)

    def install(self, wiring: Wiring) -> dict[Path, list[Change]]:
        # It reads only the first of these that exists, so a new one must not hide the other.
        files = _dotenv_files(_home())
        dotenv = next(filter(Path.is_file, files), files[0])
        own = (dotenv_variables(dotenv, os.environ) | os.environ).get(_BASE_URL)
        settings = [Change(("mcpServers", "killick"), wiring.mcp_server())]
        for event, name in _HOOKS.items():
            settings.append(Change(("hooks", event), wiring.hook(name, HOOK_SECONDS * 1000), True))
        if _needs_sign_in_named():
            settings.append(Change(("security", "auth", "selectedType"), _API_KEY))
        return {
            dotenv: [Change((_BASE_URL,), wiring.base_url(own))],
            _home() / ".gemini/settings.json": settings,
        }

    def base_urls(self) -> list[str | None]:
        return [_variables().get(_BASE_URL)]

    def network(self, arguments: Sequence[str] = ()) -> Network:
        return Network.of(_variables(arguments))

    def bypass(self) -> str | None:
        if _uses_container():
            return _CONTAINED
        if _sign_in() in (None, _API_KEY, "gateway"):
            return None
        if _sign_in() == _VERTEX:
            return "on Vertex, Gemini CLI goes direct unless `killick run` starts it"
        return "on a Google login Gemini CLI goes direct; Killick needs GEMINI_API_KEY"

    def work(self, prompt: str, folder: Path) -> Work:
        """It must trust the folder, and so would take a base URL from anyone's `/tmp/.env`."""
        for path in filter(Path.is_file, _dotenv_files(*folder.parents)):
            if path.stat().st_uid != folder.stat().st_uid:
                raise KillickError(f"{path} is another user's. Set TMPDIR to a folder of your own.")
        return super().work(prompt, folder)

    def working(self) -> list[str]:
        """Headless, it drops the tools that would need approval."""
        alone = ["--allowed-mcp-server-names=none", "--extensions=none"]
        return ["--output-format=stream-json", "--skip-trust", "--approval-mode=default", *alone]

    def work_in(self, events: Sequence[Any]) -> Work:
        *before, result = events
        if result["status"] != "success":
            raise failure(self.name, result.get("error"))
        pieces = takewhile(lambda event: event.get("role") == "assistant", reversed(before))
        used = result["stats"]  # its thoughts are counted only in the total
        thought = used["total_tokens"] > used["input_tokens"] + used["output_tokens"]
        return Work("".join(reversed([piece["content"] for piece in pieces])), thought)


def _home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())


def _dotenv_files(*folders: Path) -> list[Path]:
    return [folder / name for folder in folders for name in (".gemini/.env", ".env")]


def _dotenv() -> Table:
    files = _dotenv_files(Path.cwd(), *Path.cwd().parents, _home())
    return next((dotenv_variables(path, os.environ) for path in files if path.is_file()), {})


def _variables(arguments: Sequence[str] = ()) -> Table:
    """As Gemini CLI sees them: only in a trusted folder may a `.env` file set a base URL."""
    trusted = _is_trusted(arguments) and "--ignore-env" not in arguments
    return (_dotenv() if trusted else {}) | os.environ


def _is_trusted(arguments: Sequence[str]) -> bool:
    if "--skip-trust" in arguments:
        return True
    if told := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE"):
        return told == "true"
    user = read_settings(_home() / ".gemini/settings.json")
    if lookup(user, "security", "folderTrust", "enabled") is False:
        return True
    file = (
        os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or _home() / ".gemini/trustedFolders.json"
    )
    rules = read_settings(Path(file))
    for folder in sorted(rules, key=len, reverse=True):
        reach = Path(folder).parent if rules[folder] == "TRUST_PARENT" else Path(folder)
        if Path.cwd().is_relative_to(reach.resolve()):
            return bool(rules[folder] != "DO_NOT_TRUST")
    return False


def _settings_files() -> list[Path]:
    """The strongest first. An organisation has the first and the last."""
    shared = _SYSTEM.get(sys.platform, "/etc/gemini-cli")
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{shared}/settings.json")
    defaults = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
    own = (folder / ".gemini/settings.json" for folder in (Path.cwd(), _home()))
    return [system, *own, Path(defaults or system.parent / "system-defaults.json")]


def _setting(*keys: str) -> object:
    readable = (path for path in _settings_files() if os.access(path, os.R_OK))
    values = (lookup(read_settings(path, JSON), *keys) for path in readable)
    return next((value for value in values if value is not None), None)


def _uses_container(arguments: Sequence[str] = ()) -> bool:
    flagged = bool({"-s", "--sandbox"} & set(arguments))
    kind = os.environ.get("GEMINI_SANDBOX") or flagged or _setting("tools", "sandbox")
    if isinstance(kind, dict):
        kind = kind.get("enabled") and kind.get("command", True)
    if is_on(kind):
        return sys.platform != "darwin"  # where the default is a profile on this machine
    return kind in ("docker", "podman", "runsc", "lxc")


def _sign_in() -> object:
    return _chosen_sign_in() or _implied_sign_in()


def _chosen_sign_in() -> object:
    return _setting("security", "auth", "selectedType")


def _implied_sign_in() -> str | None:
    variables = _dotenv() | os.environ
    if is_on(variables.get("GOOGLE_GENAI_USE_GCA")):
        return "google"
    if is_on(variables.get(GEMINI_ON_VERTEX.switch)):
        return _VERTEX
    return _API_KEY if "GEMINI_API_KEY" in variables else None


def _needs_sign_in_named() -> bool:
    """Given a base URL, it stops inferring the sign-in from the key, and exits."""
    return not _chosen_sign_in() and _implied_sign_in() == _API_KEY
