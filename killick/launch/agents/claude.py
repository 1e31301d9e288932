"""Claude Code. `env` in its settings beats the environment, and `--settings` beats both."""

import json
import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from killick.launch.agents import clouds
from killick.launch.agents.headless import Answer, Asker, HeadlessWorker, Work, failure
from killick.launch.agents.interception import intercepting, is_under, overrides, restoring
from killick.launch.agents.launcher import Invocation, Launcher, Policy, option, take_option
from killick.launch.agents.logins import claude_login, stored
from killick.launch.agents.wiring import Wiring, is_killicks, loopback_exemption
from killick.launch.config_edits.formats import JSON, Table, lookup, read_settings
from killick.launch.config_edits.journal import Change, applied
from killick_core.errors import KillickError
from killick_core.jsonish import table
from killick_core.local.home import write_private
from killick_core.local.network import PROXY_VARIABLES, Network, absolute
from killick_core.local.project import checkout_at
from killick_core.model.reported_usage import anthropic_usage

_BASE_URL = "ANTHROPIC_BASE_URL"
_PROVIDER, _DOMAINS = "https://api.anthropic.com", ("api.anthropic.com",)
_CA = "NODE_EXTRA_CA_CERTS"
_PREAMBLE = "CLAUDE_ENV_FILE"  # a script that it runs before each shell command
_STEERING = (_BASE_URL, _CA, *map(str.upper, PROXY_VARIABLES))
_MANAGED = (
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
    "C:/Program Files/ClaudeCode",
)
# What `remember` and `forget` cannot show the user to have said waits for their review.
_ALLOWED = [f"mcp__killick__{name}" for name in "expand recall remember forget receipt".split()]
_HOOKS = {
    "Stop": "stop",
    "PreToolUse": "pre-tool-use",
    "PostToolUse": "post-tool-use",
    "PostToolUseFailure": "post-tool-use",
}
_HEADLESS = ["--print", "--strict-mcp-config", "--no-session-persistence"]
_HEADLESS += ["--disable-slash-commands", '--settings={"disableAllHooks": true}']


class Claude(Launcher, Asker, HeadlessWorker):
    name = "claude"
    package = "npm install -g @anthropic-ai/claude-code"
    sdk_variable = _BASE_URL

    def launch(self, wiring: Wiring, arguments: Sequence[str], scratch: Path) -> Invocation:
        layers, own = _settings_for(arguments)
        arguments, in_force = take_option(arguments, "--settings")[1], [*layers.values(), own]
        on_cloud = bool(clouds.switches_on(_variables([*in_force, *_managed().values()])))
        if not {"-p", "--print"} & set(arguments):  # which trusts the folder, as Claude Code does
            _require_trust(layers, on_cloud)
        in_background = bool({"--bg", "--background"} & set(arguments))
        if on_cloud:
            variables, direct = _cloud_route(wiring, in_force, in_background)
            variables = {_BASE_URL: _variables(in_force).get(_BASE_URL, "")} | variables
        else:
            variables, direct = _route(wiring, in_force)
        settings = applied(own, _changes(wiring, in_force, variables))
        is_intercepted = "HTTPS_PROXY" in variables
        if is_intercepted:
            variables |= _restored_for_commands(variables, _variables(in_force), scratch)
            settings["env"][_PREAMBLE] = variables[_PREAMBLE]
        carrier = json.dumps(settings)
        # These may hold a secret, which a command line shows to everyone.
        is_a_password = is_intercepted or wiring.lends_credentials(variables.get(_BASE_URL, ""))
        if own or on_cloud or (is_a_password and not in_background):
            write_private(scratch / "settings.json", carrier.encode())
            carrier = str(scratch / "settings.json")
        added = [f"--settings={carrier}"]
        if "--strict-mcp-config" not in arguments and _may_add_servers():
            servers = {"mcpServers": {"killick": _server(wiring)}}
            added.append(f"--mcp-config={json.dumps(servers)}")
        caveat = None
        if in_background:
            caveat = "a background session outlives this launch, so it needs `killick daemon`"
        variables = {name: value for name, value in variables.items() if value}
        return Invocation([*added, *arguments], variables, direct, caveat)

    def install(self, wiring: Wiring) -> dict[Path, list[Change]]:
        path = _folder() / "settings.json"
        layers = [read_settings(path)]
        variables, direct = _route(wiring, layers)
        if direct:
            raise KillickError(f"{direct}. Nothing was changed.")
        # Always named, so that a shell's base URL cannot switch the policy off.
        variables.setdefault(_BASE_URL, _PROVIDER)
        return {
            path: _changes(wiring, layers, variables),
            _state_file(): [Change(("mcpServers", "killick"), _server(wiring))],
        }

    def base_urls(self) -> list[str | None]:
        variables = _variables(list(_layers().values()))
        url = variables.get(_BASE_URL) or None
        proxy = Network.of(variables).https_proxy
        return [proxy if is_under(url, _DOMAINS) and is_killicks(proxy) else url]

    def bypass(self) -> str | None:
        for switch in clouds.switches_on(_variables([*_layers().values(), *_managed().values()])):
            unless = "" if switch in clouds.UNSERVED else " unless `killick run` starts it"
            return f"{switch} is set, so Claude Code goes direct{unless}"
        return _bypass(list(_layers().values()))

    def network(self, arguments: Sequence[str] = ()) -> Network:
        layers, own = _settings_for(arguments)
        variables = _variables([*layers.values(), own, *_managed().values()])
        network = Network.of(variables)
        return replace(
            network,
            https_proxy=network.https_proxy or network.http_proxy,
            certificate=absolute(variables.get("CLAUDE_CODE_CLIENT_CERT", "")),
            key=absolute(variables.get("CLAUDE_CODE_CLIENT_KEY", "")),
            passphrase=variables.get("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", ""),
        )

    def policy(self, wiring: Wiring) -> Policy | None:
        return _policy(wiring, list(_layers().values()))

    def base_url_in_force(self, offered: str | None = None) -> str | None:
        named = (lookup(layer, "env", _BASE_URL) for layer in reversed(_layers().values()))
        return next(filter(None, named), offered or os.environ.get(_BASE_URL))

    def asking(self) -> list[str]:
        role = "--system-prompt=Keep notes as asked."
        return [*_HEADLESS, "--output-format=json", "--tools=", role]

    def answer_in(self, events: Sequence[Any]) -> Answer:
        result = events[-1][-1] if isinstance(events[-1], list) else events[-1]  # if set verbose
        text = _text_of(result)
        return Answer(text, anthropic_usage(result["usage"]), result.get("total_cost_usd"))

    def working(self) -> list[str]:
        output = ["--output-format=stream-json", "--verbose"]
        return [*_HEADLESS, *output, "--max-turns=20", "--tools=Read", "--allowedTools=Read"]

    def work_in(self, events: Sequence[Any]) -> Work:
        replies = [event["message"] for event in events if event["type"] == "assistant"]
        kinds = {block["type"] for reply in replies for block in reply["content"]}
        result = [event for event in events if event["type"] == "result"][-1]
        return Work(_text_of(result), thought=bool(kinds & {"thinking", "redacted_thinking"}))


def _text_of(result: Any) -> str:
    if result["is_error"]:
        raise failure(Claude.name, result.get("result"))
    return str(result["result"])


def _route(wiring: Wiring, layers: Sequence[Table]) -> tuple[dict[str, str], str | None]:
    """The variables to set, and why it goes direct if it does."""
    own, direct = _variables(layers), _bypass(layers)
    base_url, policy = own.get(_BASE_URL), _policy(wiring, layers)
    if not (policy or direct):
        return {_BASE_URL: wiring.base_url(base_url)}, None
    # One that an install or `killick env` left would switch the policy off.
    variables = {_BASE_URL: _PROVIDER} if base_url and not wiring.gateway(base_url) else {}
    for path, settings in _managed().items():
        fixed = {name: str(value) for name, value in table(settings.get("env")).items()}
        if policy and not direct and (name := overrides(fixed, _DOMAINS, _CA)):
            direct = (
                f"{path} fixes {name}, and a base URL would switch off {policy.description}, "
                "so Claude Code goes direct"
            )
    if not direct:
        variables |= intercepting(wiring, _DOMAINS, own, base_url=base_url, ca_variables=[_CA])
    return variables, direct


def _policy(wiring: Wiring, layers: Sequence[Table]) -> Policy | None:
    """On a cloud, or behind the user's own gateway, it fetches none without Killick either."""
    own = _variables(layers)
    if clouds.switches_on(own) or not is_under(wiring.gateway(own.get(_BASE_URL)), _DOMAINS):
        return None
    helped = any(layer.get("apiKeyHelper") for layer in layers)
    login = claude_login(_folder(), stored(_state_file()), own, helped)
    policy = Policy("your organisation's server-managed settings", login)
    return policy if policy.is_at_stake(wiring, Claude.upstream) else None


def _restored_for_commands(
    changed: dict[str, str], own: dict[str, str], scratch: Path
) -> dict[str, str]:
    """Its shell commands get the user's own network back, and never meet Killick's authority."""
    script, saved = restoring({n: v for n, v in changed.items() if n != _BASE_URL}, own)
    if theirs := own.get(_PREAMBLE):
        script += f"if [ -r {shlex.quote(theirs)} ]; then . {shlex.quote(theirs)}; fi\n"
    write_private(scratch / "commands.sh", script.encode())
    return saved | {_PREAMBLE: str(scratch / "commands.sh")}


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


def _changes(wiring: Wiring, layers: Sequence[Table], route: dict[str, str]) -> list[Change]:
    variables = loopback_exemption(_variables(layers)) | route
    variables["CLAUDE_CODE_GATEWAY_HINT_HEADERS"] = "1"  # says which requests are side requests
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


def _main_checkout() -> Path:
    """Its worktrees share its trust and its local settings. Another clone shares neither."""
    return Path(checkout_at(Path.cwd()).id)


def _layers(sources: str | None = None) -> dict[Path, Table]:
    """The settings files in force, weakest first."""
    files = [
        ("user", _folder() / "settings.json"),
        ("project", Path.cwd() / ".claude/settings.json"),
        ("local", Path.cwd() / ".claude/settings.local.json"),
        ("local", _main_checkout() / ".claude/settings.local.json"),
    ]
    return {path: read_settings(path) for name, path in files if sources is None or name in sources}


def _settings_for(arguments: Sequence[str]) -> tuple[dict[Path, Table], Table]:
    """The files that these arguments leave in force, and what `--settings` adds."""
    given = option(arguments, "--settings")
    return _layers(option(arguments, "--setting-sources")), _given_settings(given) if given else {}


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
        steering = [
            n for n in names if n.upper() in _STEERING or (on_cloud and clouds.steers_a_cloud(n))
        ]
        if path.parent != _folder() and steering:
            projects = read_settings(_state_file()).get("projects")
            folders = (Path.cwd(), *Path.cwd().parents, _main_checkout())
            if not any(lookup(projects, f.as_posix(), "hasTrustDialogAccepted") for f in folders):
                raise KillickError(
                    f"{path} sets {steering[0]}, in a folder that you have not trusted yet. If "
                    "you trust it, start `claude` here once and accept its prompt."
                )


def _managed() -> dict[Path, Table]:
    """The organisation's settings, as far as files show them. They beat all others."""
    paths = [
        path
        for folder in filter(Path.is_absolute, map(Path, _MANAGED))
        for pattern in ("managed-settings.json", "managed-settings.d/*.json")
        for path in sorted(folder.glob(pattern))
    ]
    found = {path: read_settings(path) for path in paths if os.access(path, os.R_OK)}
    fetched = _folder() / "remote-settings.json"
    return found | {fetched: stored(fetched)}


def _may_add_servers() -> bool:
    """Under either of these, it refuses to start with `--mcp-config`."""
    is_listed = any(Path(folder, "managed-mcp.json").exists() for folder in _MANAGED)
    return not is_listed and not any(s.get("disableSideloadFlags") for s in _managed().values())


def _bypass(layers: Sequence[Table]) -> str | None:
    for path, settings in _managed().items():
        if lookup(settings, "env", _BASE_URL):
            return f"{path} fixes the base URL, so Claude Code goes direct"
    if any(layer.get("proxyAuthHelper") for layer in (*layers, *_managed().values())):
        return "Killick cannot sign in to a proxy by proxyAuthHelper, so Claude Code goes direct"
    return None
