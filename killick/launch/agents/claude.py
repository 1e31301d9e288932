"""Claude Code. `env` in its settings beats the environment, and `--settings` beats both."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from killick.launch.agents.launcher import Invocation, Launcher, is_on, option, take_option
from killick.launch.agents.wiring import Wiring, loopback_exemption
from killick.launch.config_edits.formats import JSON, Table, lookup, read_settings
from killick.launch.config_edits.journal import Change, applied
from killick_core.errors import KillickError
from killick_core.local.home import write_private
from killick_core.local.project import project_at

_BASE_URL = "ANTHROPIC_BASE_URL"
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
# These only read. `remember` writes, so the user is asked.
_ALLOWED = ("mcp__killick__expand", "mcp__killick__recall", "mcp__killick__receipt")
_HOOKS = {
    "Stop": "stop",
    "PreToolUse": "pre-tool-use",
    "PostToolUse": "post-tool-use",
    "PostToolUseFailure": "post-tool-use",
}


class Claude(Launcher):
    name = "claude"
    package = "npm install -g @anthropic-ai/claude-code"

    def launch(self, wiring: Wiring, arguments: Sequence[str], scratch: Path) -> Invocation:
        given, arguments = take_option(arguments, "--settings")
        own = _given_settings(given[-1]) if given else {}
        layers = _layers(option(arguments, "--setting-sources"))
        if not {"-p", "--print"} & set(arguments):  # which trusts the folder, as Claude Code does
            _require_trust(layers)
        in_force = [*layers.values(), own]
        settings = applied(own, _changes(wiring, in_force))
        carrier = json.dumps(settings)
        if own:  # these may hold a credential, which a command line would show to everyone
            write_private(scratch / "settings.json", carrier.encode())
            carrier = str(scratch / "settings.json")
        added = [f"--settings={carrier}"]
        if "--strict-mcp-config" not in arguments:
            servers = {"mcpServers": {"killick": _server(wiring)}}
            added.append(f"--mcp-config={json.dumps(servers)}")
        caveat = None
        if {"--bg", "--background"} & set(arguments):
            caveat = "a background session outlives this launch, so it needs `killick daemon`"
        variables = {_BASE_URL: settings["env"][_BASE_URL]}
        return Invocation([*added, *arguments], variables, _bypass(in_force), caveat)

    def install(self, wiring: Wiring) -> dict[Path, list[Change]]:
        path = _folder() / "settings.json"
        return {
            path: _changes(wiring, [read_settings(path)]),
            _state_file(): [Change(("mcpServers", "killick"), _server(wiring))],
        }

    def base_urls(self) -> list[str | None]:
        return [_variables(list(_layers().values())).get(_BASE_URL)]

    def bypass(self) -> str | None:
        return _bypass(list(_layers().values()))


def _changes(wiring: Wiring, layers: Sequence[Table]) -> list[Change]:
    own = _variables(layers)
    variables = loopback_exemption(own) | {
        _BASE_URL: wiring.base_url(own.get(_BASE_URL)),
        "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1",  # says which requests are side requests
    }
    changes = [Change(("env", name), value) for name, value in variables.items()]
    changes += wiring.missing_hooks(_HOOKS, layers)
    changes += [Change(("permissions", "allow"), rule, append=True) for rule in _ALLOWED]
    if not any(layer.get("statusLine") for layer in layers):
        line = {"type": "command", "command": wiring.shell_command("statusline")}
        changes.append(Change(("statusLine",), line))
    return changes


def _server(wiring: Wiring) -> Table:
    """Loaded before the first request, since tools that arrive later can spoil the cache."""
    return wiring.mcp_server() | {"alwaysLoad": True}


def _folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _state_file() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"


def _layers(sources: str | None = None) -> dict[Path, Table]:
    """The settings files in force, weakest first."""
    files = [
        ("user", _folder() / "settings.json"),
        ("project", Path.cwd() / ".claude/settings.json"),
        ("local", project_at(Path.cwd()).root / ".claude/settings.local.json"),
        ("local", Path.cwd() / ".claude/settings.local.json"),
    ]
    return {path: read_settings(path) for name, path in files if sources is None or name in sources}


def _given_settings(given: str) -> Table:
    if given.lstrip().startswith("{"):
        return JSON.parse(given, "--settings")
    if not Path(given).exists():
        raise KillickError(f"--settings: there is no file {given}")
    return read_settings(Path(given), JSON)


def _variables(layers: Sequence[Table]) -> dict[str, str]:
    variables = dict(os.environ)
    for layer in layers:
        if isinstance(layer.get("env"), dict):
            variables |= {name: str(value) for name, value in layer["env"].items()}
    return variables


def _require_trust(layers: dict[Path, Table]) -> None:
    """A repository must not choose where credentials go before the user has trusted it."""
    for path, layer in layers.items():
        if path.parent != _folder() and lookup(layer, "env", _BASE_URL):
            projects = read_settings(_state_file()).get("projects")
            folders = (Path.cwd(), *Path.cwd().parents, Path(project_at(Path.cwd()).id))
            if not any(lookup(projects, f.as_posix(), "hasTrustDialogAccepted") for f in folders):
                raise KillickError(
                    f"{path} sets {_BASE_URL}, in a folder that you have not trusted yet. If "
                    "you trust it, start `claude` here once and accept its prompt."
                )


def _bypass(layers: Sequence[Table]) -> str | None:
    variables = _variables(layers)
    if cloud := next((name for name in _CLOUDS if is_on(variables.get(name))), None):
        return f"{cloud} is set, so Claude Code goes direct"
    for path in (Path(folder, "managed-settings.json") for folder in _MANAGED):
        if os.access(path, os.R_OK) and lookup(read_settings(path), "env", _BASE_URL):
            return f"{path} fixes the base URL, so Claude Code goes direct"
    return None
