"""Codex. It ignores OPENAI_BASE_URL, so everything goes through its configuration."""

import os
import tomllib
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

from killick.launch.agents.launcher import Invocation, Launcher, option, take_option
from killick.launch.agents.wiring import Wiring
from killick.launch.config_edits.formats import Table, lookup, read_settings
from killick.launch.config_edits.journal import Change, applied
from killick.launch.config_edits.toml import inline
from killick_core.errors import KillickError
from killick_core.settings.load import merged, setting_variables

_HOOKS = {"Stop": "stop", "PreToolUse": "pre-tool-use", "PostToolUse": "post-tool-use"}
_FIXED = "Killick cannot redirect this model provider, so Codex goes direct"


class Codex(Launcher):
    name = "codex"
    package = "npm install -g @openai/codex"

    def launch(self, wiring: Wiring, arguments: Sequence[str], scratch: Path) -> Invocation:
        # A `-c` after a subcommand discards those before it, so all of them move to the front.
        overrides, arguments = take_option(arguments, "-c", "--config")
        given: Table = reduce(merged, map(_parse_override, overrides), {})
        config = merged(_config(arguments), given)
        keys = None if "--oss" in arguments else _base_url_keys(config)
        changes = [_server(wiring), *_hooks(wiring, config)]
        if keys:
            changes.append(Change(keys, wiring.base_url(lookup(config, *keys), "/v1")))
        settings = applied(given, changes)
        overrides += [f"{'.'.join(c.keys)}={inline(lookup(settings, *c.keys))}" for c in changes]
        added = [word for override in overrides for word in ("-c", override)]
        return Invocation([*added, *arguments], direct=None if keys else _FIXED)

    def install(self, wiring: Wiring) -> dict[Path, list[Change]]:
        config = _config()
        if not (keys := _base_url_keys(config)):
            raise KillickError(_FIXED)
        base_url = Change(keys, wiring.base_url(lookup(config, *keys), "/v1"))
        return {
            _folder() / "config.toml": [base_url, _server(wiring)],
            _folder() / "hooks.json": _hooks(wiring, config),
        }

    def base_urls(self) -> list[str | None]:
        config = _config()
        return [lookup(config, *keys) if (keys := _base_url_keys(config)) else None]

    def bypass(self) -> str | None:
        return None if _base_url_keys(_config()) else _FIXED

    def project_dir(self, arguments: Sequence[str]) -> str | None:
        return option(arguments, "-C", "--cd")


def mcp_servers() -> list[str]:
    return list(_config().get("mcp_servers", ()))


def _folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _config(arguments: Sequence[str] = ()) -> Table:
    config = read_settings(Path("/etc/codex/config.toml"))
    if "--ignore-user-config" not in arguments:
        config = merged(config, read_settings(_folder() / "config.toml"))
    if profile := option(arguments, "-p", "--profile"):
        config = merged(config, read_settings(_folder() / f"{profile}.config.toml"))
    return config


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
