"""Claude Code. `env` in its settings beats the environment, and `--settings` beats both."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from killick.launch.agents import clouds
from killick.launch.agents.launcher import Invocation, Launcher, option, take_option
from killick.launch.agents.wiring import Wiring, loopback_exemption
from killick.launch.config_edits.formats import JSON, Table, lookup, read_settings
from killick.launch.config_edits.journal import Change, applied
from killick_core.errors import KillickError
from killick_core.jsonish import table
from killick_core.local.home import write_private
from killick_core.local.project import project_at

_BASE_URL = "ANTHROPIC_BASE_URL"
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
# What `remember` and `forget` cannot show the user to have said waits for their review.
_ALLOWED = [f"mcp__killick__{name}" for name in "expand recall remember forget receipt".split()]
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
        in_force = [*layers.values(), own]
        on_cloud = bool(clouds.switches_on(_variables([*in_force, *_managed().values()])))
        if not {"-p", "--print"} & set(arguments):  # which trusts the folder, as Claude Code does
            _require_trust(layers, on_cloud)
        in_background = bool({"--bg", "--background"} & set(arguments))
        settings = applied(own, _changes(wiring, in_force))
        variables, direct = {_BASE_URL: settings["env"][_BASE_URL]}, _bypass()
        if on_cloud:
            variables, direct = _cloud_route(wiring, in_force, in_background)
            settings["env"] |= {_BASE_URL: _variables(in_force).get(_BASE_URL, "")} | variables
        carrier = json.dumps(settings)
        if own or on_cloud:  # these may hold a secret, which a command line shows to everyone
            write_private(scratch / "settings.json", carrier.encode())
            carrier = str(scratch / "settings.json")
        added = [f"--settings={carrier}"]
        if "--strict-mcp-config" not in arguments:
            servers = {"mcpServers": {"killick": _server(wiring)}}
            added.append(f"--mcp-config={json.dumps(servers)}")
        caveat = None
        if in_background:
            caveat = "a background session outlives this launch, so it needs `killick daemon`"
        return Invocation([*added, *arguments], variables, direct, caveat)

    def install(self, wiring: Wiring) -> dict[Path, list[Change]]:
        path = _folder() / "settings.json"
        return {
            path: _changes(wiring, [read_settings(path)]),
            _state_file(): [Change(("mcpServers", "killick"), _server(wiring))],
        }

    def base_urls(self) -> list[str | None]:
        return [_variables(list(_layers().values())).get(_BASE_URL)]

    def bypass(self) -> str | None:
        for switch in clouds.switches_on(_variables([*_layers().values(), *_managed().values()])):
            unless = "" if switch in clouds.UNSERVED else " unless `killick run` starts it"
            return f"{switch} is set, so Claude Code goes direct{unless}"
        return _bypass()


def _cloud_route(
    wiring: Wiring, layers: Sequence[Table], in_background: bool
) -> tuple[dict[str, str], str | None]:
    """The variables to set, or why it goes direct."""
    managed = list(_managed().values())
    variables, cannot_sign = _variables([*layers, *managed]), None
    if unserved := next((s for s in clouds.UNSERVED if s in clouds.switches_on(variables)), None):
        return {}, f"Killick does not serve {unserved}, so Claude Code goes direct"
    if in_background:
        cannot_sign = "a background session outlives its signer"
    elif any(layer.get("awsCredentialExport") for layer in (*layers, *managed)):
        cannot_sign = "only Claude Code gets the credentials of awsCredentialExport"
    fixed = {name for layer in managed for name in table(layer.get("env"))}
    chosen = [c for c in clouds.CLAUDE_CLOUDS if c.switch in clouds.switches_on(variables)]
    route = clouds.cloud_route(wiring, chosen, clouds.Client(variables, fixed, cannot_sign))
    return route.variables, route.obstacle and f"{route.obstacle}, so Claude Code goes direct"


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


def _require_trust(layers: dict[Path, Table], on_cloud: bool) -> None:
    """A repository must not choose where credentials go before the user has trusted it."""
    for path, layer in layers.items():
        names = (name for name, value in table(layer.get("env")).items() if value)
        steering = [n for n in names if n == _BASE_URL or (on_cloud and clouds.steers_a_cloud(n))]
        if path.parent != _folder() and steering:
            projects = read_settings(_state_file()).get("projects")
            folders = (Path.cwd(), *Path.cwd().parents, Path(project_at(Path.cwd()).id))
            if not any(lookup(projects, f.as_posix(), "hasTrustDialogAccepted") for f in folders):
                raise KillickError(
                    f"{path} sets {steering[0]}, in a folder that you have not trusted yet. If "
                    "you trust it, start `claude` here once and accept its prompt."
                )


def _managed() -> dict[Path, Table]:
    paths = (Path(folder, "managed-settings.json") for folder in _MANAGED)
    return {path: read_settings(path) for path in paths if os.access(path, os.R_OK)}


def _bypass() -> str | None:
    for path, settings in _managed().items():
        if lookup(settings, "env", _BASE_URL):
            return f"{path} fixes the base URL, so Claude Code goes direct"
    return None
