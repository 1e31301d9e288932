"""Codex. It ignores OPENAI_BASE_URL, so everything goes through its configuration."""

import os
import tomllib
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from killick.launch.agents.headless import Answer, Asker, HeadlessWorker, Work
from killick.launch.agents.interception import intercepting, is_under, overrides
from killick.launch.agents.launcher import Invocation, Launcher, Policy, option, take_option
from killick.launch.agents.logins import Login, codex_login
from killick.launch.agents.variables import dotenv_variables
from killick.launch.agents.wiring import Wiring
from killick.launch.config_edits.formats import Table, lookup, read_settings
from killick.launch.config_edits.journal import Change, applied
from killick.launch.config_edits.toml import inline
from killick_core.errors import KillickError
from killick_core.jsonish import table
from killick_core.local.network import Network
from killick_core.model.usage import Usage
from killick_core.settings.load import merged, setting_variables

_HOOKS = {"Stop": "stop", "PreToolUse": "pre-tool-use", "PostToolUse": "post-tool-use"}
_DOMAINS = ("chatgpt.com", "api.openai.com")
_CAS = ("CODEX_CA_CERTIFICATE", "SSL_CERT_FILE")
_SYSTEM = Path("/etc/codex")
_FIXED = "Killick cannot redirect this model provider, so Codex goes direct"
_SHELL_FEATURES = ["shell_tool", "unified_exec"]
_OTHER_FEATURES = (
    "view_image multi_agent apps plugins hooks goals sleep_tool tool_suggest image_generation "
    "browser_use computer_use"
).split()


class Codex(Launcher, Asker, HeadlessWorker):
    name = "codex"
    package = "npm install -g @openai/codex"
    upstream = "openai"

    def launch(self, wiring: Wiring, arguments: Sequence[str], scratch: Path) -> Invocation:
        # A `-c` after a subcommand discards those before it, so all of them move to the front.
        written, arguments = take_option(arguments, "-c", "--config")
        given: Table = reduce(merged, map(_parse_override, written), {})
        config = _config(arguments, given)
        direct = _FIXED if "--oss" in arguments else _bypass(config)
        keys = None if direct else _base_url_keys(config)
        changes = [_server(wiring), *_hooks(wiring, config)]
        variables: dict[str, str] = {}
        if keys and _policy(wiring, config):
            variables, direct = _intercepting(wiring, config)
            changes += _restored_for_commands(variables, config)
            if config.get("openai_base_url"):  # as an install left it, it switches the routing off
                changes.append(Change(keys, wiring.gateway(config["openai_base_url"]) or ""))
        elif keys:
            changes.append(Change(keys, wiring.base_url(lookup(config, *keys), "/v1")))
        settings = applied(given, changes)
        written += [f"{'.'.join(c.keys)}={inline(lookup(settings, *c.keys))}" for c in changes]
        added = [word for override in written for word in ("-c", override)]
        return Invocation([*added, *arguments], variables, direct)

    def install(self, wiring: Wiring) -> dict[Path, list[Change]]:
        config = _config()
        if not (keys := _base_url_keys(config)):
            raise KillickError(_FIXED)
        if policy := _policy(wiring, config):
            first = "sign in first, or " if policy.login is Login.NONE else ""
            raise KillickError(
                f"an installed base URL could switch off {policy.description}, so nothing was "
                f"changed. Instead, {first}use `killick run codex`."
            )
        base_url = Change(keys, wiring.base_url(lookup(config, *keys), "/v1"))
        return {
            _folder() / "config.toml": [base_url, _server(wiring)],
            _folder() / "hooks.json": _hooks(wiring, config),
        }

    def base_urls(self) -> list[str | None]:
        config = _config()
        return [lookup(config, *keys) if (keys := _base_url_keys(config)) else None]

    def bypass(self) -> str | None:
        return _bypass(_config())

    def network(self, arguments: Sequence[str] = ()) -> Network:
        return Network.of(dict(os.environ) | _dotenv())

    def policy(self, wiring: Wiring) -> Policy | None:
        return _policy(wiring, _config())

    def base_url_in_force(self, offered: str | None = None) -> str | None:
        return _config().get("openai_base_url")

    def project_dir(self, arguments: Sequence[str]) -> str | None:
        return option(arguments, "-C", "--cd")

    def asking(self) -> list[str]:
        return _headless(without=_SHELL_FEATURES + _OTHER_FEATURES)

    def answer_in(self, events: Sequence[Any]) -> Answer:
        used = events[-1]["usage"]
        cached = used.get("cached_input_tokens", 0)
        usage = Usage(used["input_tokens"] - cached, cached, output=used["output_tokens"])
        return Answer("\n".join(_texts(events, "agent_message")), usage)

    def working(self) -> list[str]:
        return _headless(without=_OTHER_FEATURES)

    def work_in(self, events: Sequence[Any]) -> Work:
        thought = _texts(events, "reasoning") or events[-1]["usage"].get("reasoning_output_tokens")
        return Work("".join(_texts(events, "agent_message")[-1:]), bool(thought))


def _headless(without: Sequence[str]) -> list[str]:
    """It has no switch for its patch tool, which the sandbox leaves nothing to write to."""
    settings = [f"features.{feature}=false" for feature in without]
    settings += [f"mcp_servers.{name}.enabled=false" for name in _config().get("mcp_servers", ())]
    settings += ["agents.enabled=false", "web_search=disabled", "notify=[]"]
    settings += ["skills.include_instructions=false"]
    command = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only"]
    return [*command, *(f"--config={setting}" for setting in settings)]


def _texts(events: Sequence[Any], kind: str) -> list[str]:
    items = (event["item"] for event in events if event["type"] == "item.completed")
    return [item["text"] for item in items if item["type"] == kind]


def _policy(wiring: Wiring, config: Table) -> Policy | None:
    """With another provider or the user's own gateway, it routes nothing by itself either."""
    is_built_in = config.get("model_provider", "openai") == "openai"
    if not is_built_in or not is_under(wiring.gateway(config.get("openai_base_url")), _DOMAINS):
        return None
    policy = Policy("your workspace's regional routing", codex_login(_folder(), config))
    return policy if policy.is_at_stake(wiring, Codex.upstream) else None


def _intercepting(wiring: Wiring, config: Table) -> tuple[dict[str, str], str | None]:
    """The variables to set, or why it goes direct."""
    if name := overrides(_dotenv(), _DOMAINS, _CAS[0]):
        return {}, (
            f"{_folder() / '.env'} fixes {name}, and a base URL could switch off your workspace's "
            "regional routing, so Codex goes direct"
        )
    own, base_url = dict(os.environ) | _dotenv(), config.get("openai_base_url")
    return intercepting(wiring, _DOMAINS, own, base_url=base_url, ca_variables=_CAS), None


def _restored_for_commands(changed: dict[str, str], config: Table) -> list[Change]:
    """Its commands get the user's own network back. A password stays off the command line."""
    rules = table(config.get("shell_environment_policy"))
    own = {name: os.environ.get(name, "") for name in changed if name not in _CAS}
    if rules.get("inherit", "all") != "all" or any("@" in value for value in own.values()):
        return []
    names = (name for name in own if name not in table(rules.get("set")))
    # Some programs take an empty variable for "no proxy", even if its other spelling is set.
    return [
        Change(("shell_environment_policy", "set", n), own[n] or own[n.swapcase()]) for n in names
    ]


def _dotenv() -> dict[str, str]:
    """These beat the environment."""
    found = dotenv_variables(_folder() / ".env", os.environ)
    return {name: value for name, value in found.items() if not name.upper().startswith("CODEX_")}


def _folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _managed_file() -> Path:
    """The organisation's settings, which beat even the command line."""
    return (_folder() if os.name == "nt" else _SYSTEM) / "managed_config.toml"


def _bypass(config: Table) -> str | None:
    if not (keys := _base_url_keys(config)):
        return _FIXED
    is_fixed = lookup(read_settings(_managed_file()), *keys)
    return f"{_managed_file()} fixes the base URL, so Codex goes direct" if is_fixed else None


def _config(arguments: Sequence[str] = (), given: Table | None = None) -> Table:
    config = read_settings(_SYSTEM / "config.toml")
    if "--ignore-user-config" not in arguments:
        config = merged(config, read_settings(_folder() / "config.toml"))
    if profile := option(arguments, "-p", "--profile"):
        config = merged(config, read_settings(_folder() / f"{profile}.config.toml"))
    return merged(merged(config, given or {}), read_settings(_managed_file()))


def _base_url_keys(config: Table) -> tuple[str, ...] | None:
    """The provider stays the user's: under another name, Codex would not find their threads."""
    provider = config.get("model_provider", "openai")
    if provider == "openai":
        return ("openai_base_url",)
    keys = ("model_providers", provider, "base_url")
    return keys if lookup(config, *keys) and "." not in provider else None


def _server(wiring: Wiring) -> Change:
    server = wiring.mcp_server()
    if wiring.launch.run:  # by name only, since a setting may be a key
        server["env_vars"] = list(setting_variables())
    return Change(("mcp_servers", "killick"), server)


def _hooks(wiring: Wiring, config: Table) -> list[Change]:
    return wiring.missing_hooks(_HOOKS, [config, read_settings(_folder() / "hooks.json")])


def _parse_override(override: str) -> Table:
    name, _, written = override.partition("=")
    try:
        value = tomllib.loads(f"value = {written}")["value"]
    except tomllib.TOMLDecodeError:
        value = written.strip()  # as Codex reads it
    first, *inner = name.strip().split(".")
    return {first: reduce(lambda held, key: {key: held}, reversed(inner), value)}
