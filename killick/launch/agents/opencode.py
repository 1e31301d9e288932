"""OpenCode. Each provider has its own base URL, which ends with the API's version."""

import json
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import MappingProxyType
from typing import Any

from killick.launch.agents.headless import HeadlessWorker, Work, failure
from killick.launch.agents.launcher import Invocation, Launcher, Policy, is_on, option
from killick.launch.agents.logins import Login, stored
from killick.launch.agents.wiring import Wiring
from killick.launch.config_edits.formats import JSON, Table, lookup, read_settings
from killick.launch.config_edits.journal import Change, applied
from killick.launch.ports import KILLICK
from killick_core.errors import KillickError
from killick_core.jsonish import table
from killick_core.local.project import checkout_at
from killick_core.settings.load import merged

_INLINE = "OPENCODE_CONFIG_CONTENT"
_FILES = ("opencode.json", "opencode.jsonc")
_MANAGED = {"darwin": "/Library/Application Support/opencode", "win32": "C:/ProgramData/opencode"}
_REMOTE = "the settings that OpenCode fetches from your organisation"


@dataclass(frozen=True)
class _Provider:
    version: str
    key_variable: str = ""
    url_variable: str = ""


_KNOWN = {
    "anthropic": _Provider("/v1", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
    "openai": _Provider("/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "google": _Provider("/v1beta", "GOOGLE_GENERATIVE_AI_API_KEY"),
}


class OpenCode(Launcher, HeadlessWorker):
    name = "opencode"
    package = "npm install -g opencode-ai"
    working_variables = MappingProxyType({"OPENCODE_PERMISSION": '{"*": "deny", "read": "allow"}'})

    def launch(self, wiring: Wiring, arguments: Sequence[str], scratch: Path) -> Invocation:
        config = _config(Path(self.project_dir(arguments) or ".").resolve())
        config["model"] = option(arguments, "-m", "--model") or config.get("model")
        urls = _own_urls(config)
        if _hides_remote_settings(wiring, urls):
            raise KillickError(
                f"Killick's base URL overrides {_REMOTE}. Run `killick uninstall opencode`."
            )
        # Naming a provider in the configuration switches it on, and could change the default
        # model. A variable does not, so that serves for one that the user may have logged in to.
        variables = {
            known.url_variable: wiring.base_url(os.environ.get(known.url_variable), known.version)
            for name, known in _KNOWN.items()
            if known.url_variable and name not in urls
        }
        variables[_INLINE] = json.dumps(applied(_inline(), _changes(wiring, urls)))
        return Invocation(list(arguments), variables, _why_direct(_provider(config), urls))

    def install(self, wiring: Wiring) -> dict[Path, list[Change]]:
        files = _user_files()
        urls = _own_urls(_merged(files))
        if not urls and _fetches_settings():
            raise KillickError(f"a base URL would override {_REMOTE}. Use `killick run opencode`.")
        if not urls:
            raise KillickError(
                f'cannot tell which provider OpenCode uses. Set "model" in {files[1]}, such as '
                '"anthropic/claude-sonnet-4-5", and try again.'
            )
        return {next(filter(Path.exists, reversed(files)), files[1]): _changes(wiring, urls)}

    def base_urls(self) -> list[str | None]:
        config = _config(Path.cwd())
        urls = _own_urls(config)
        return [urls.get(_provider(config))] if _provider(config) else [*urls.values()] or [None]

    def bypass(self) -> str | None:
        return _fixed(_provider(_config(Path.cwd())))

    def policy(self, wiring: Wiring) -> Policy | None:
        is_hidden = _hides_remote_settings(wiring, _own_urls(_config(Path.cwd())))
        return Policy(_REMOTE, Login.MANAGED) if is_hidden else None

    def base_url_in_force(self, offered: str | None = None) -> str | None:
        return next(filter(None, self.base_urls()), None)

    def project_dir(self, arguments: Sequence[str]) -> str | None:
        first = arguments[0] if arguments else ""
        is_path = first.startswith(".") or os.sep in first
        return first if is_path and Path(first).is_dir() else option(arguments, "--dir")

    def working(self) -> list[str]:
        """A title of ours saves the call that would write one."""
        return ["run", "--format=json", "--thinking", "--title=killick doctor --live"]

    def work_in(self, events: Sequence[Any]) -> Work:
        if events[-1]["type"] == "error":
            raise failure(self.name, events[-1]["error"])
        texts = [event["part"]["text"] for event in events if event["type"] == "text"]
        steps = (event["part"] for event in events if event["type"] == "step_finish")
        shown = any(event["type"] == "reasoning" for event in events)
        return Work("".join(texts[-1:]), shown or any(s["tokens"]["reasoning"] for s in steps))


def _changes(wiring: Wiring, urls: dict[str, str | None]) -> list[Change]:
    server = {"type": "local", "command": [*KILLICK, "mcp"], "environment": wiring.mcp_variables()}
    changes = [Change(("mcp", "killick"), server)]
    for name, own in urls.items():
        url = wiring.base_url(own, _KNOWN.get(name, _Provider("/v1")).version)
        changes.append(Change(("provider", name, "options", "baseURL"), url))
    return changes


def _why_direct(provider: str, urls: dict[str, str | None]) -> str | None:
    if fixed := _fixed(provider):
        return fixed
    if provider not in urls and _fetches_settings():
        if provider and not (provider in _KNOWN and _KNOWN[provider].url_variable):
            return f"a base URL for {provider} would override {_REMOTE}, so it goes direct"
        return f"if {_REMOTE} name a base URL, it goes direct"
    if provider and provider not in urls:
        return f"Killick knows no base URL for the provider {provider}, so it goes direct"
    return None


def _fixed(provider: str) -> str | None:
    managed = table(_merged(_managed_files()).get("provider"))
    for name in [provider] if provider else managed:
        if lookup(managed, name, "options", "baseURL"):
            return f"managed settings fix the base URL for {name}, so OpenCode goes direct"
    return None


def _fetches_settings() -> bool:
    """From an organisation. They are the weakest, and may name a gateway unknown to Killick."""
    folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "opencode")
    logins = stored(folder / "auth.json").values()
    return any(lookup(login, "type") == "wellknown" for login in logins)


def _hides_remote_settings(wiring: Wiring, urls: dict[str, str | None]) -> bool:
    """As an install does that was made before the user joined the organisation."""
    return _fetches_settings() and not all(map(wiring.gateway, urls.values()))


def _own_urls(config: Table) -> dict[str, str | None]:
    """The providers that are in use and can be redirected, each with the user's base URL."""
    configured = config.get("provider") if isinstance(config.get("provider"), dict) else {}
    urls: dict[str, str | None] = {}
    fetches_settings = _fetches_settings()
    for name in (*_KNOWN, *(configured or ())):
        written = str(lookup(configured, name, "options", "baseURL") or "")
        if not written and fetches_settings:
            continue  # it gets a variable, which gives way to the organisation's gateway
        written = written or str(lookup(configured, name, "api") or "")
        url = re.sub(r"\{env:(\w+)\}", lambda found: os.environ.get(found[1], ""), written)
        if "{" in url:
            continue  # a placeholder that only OpenCode can fill
        if url:
            urls[name] = url
        elif (known := _KNOWN.get(name)) and (
            name in (*(configured or ()), _provider(config)) or known.key_variable in os.environ
        ):
            urls[name] = os.environ.get(known.url_variable)
    return urls


def _provider(config: Table) -> str:
    model = str(config.get("model") or "")
    return "" if "{" in model else model.partition("/")[0]


def _user_files() -> list[Path]:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
    return [folder / name for name in ("config.json", *_FILES)]


def _managed_files() -> list[Path]:
    files = (Path(_MANAGED.get(sys.platform, "/etc/opencode"), name) for name in _FILES)
    return [path for path in files if os.access(path, os.R_OK)]


def _config(directory: Path) -> Table:
    """Its configuration, merged in its own order."""
    root = checkout_at(directory).root
    above = [directory, *directory.parents]
    if (root / ".git").exists():
        above = [folder for folder in above if folder.is_relative_to(root)]
    if is_on(os.environ.get("OPENCODE_DISABLE_PROJECT_CONFIG")):
        above = []
    folders = [*reversed(above), *(folder / ".opencode" for folder in (*above, Path.home()))]
    folders += map(Path, filter(None, [os.environ.get("OPENCODE_CONFIG_DIR")]))
    files = [*_user_files(), *map(Path, filter(None, [os.environ.get("OPENCODE_CONFIG")]))]
    files += [folder / name for folder in folders for name in _FILES]
    return reduce(merged, [_merged(files), _inline(), _merged(_managed_files())])


def _merged(files: Sequence[Path]) -> Table:
    return reduce(merged, (read_settings(path, JSON) for path in files), {})


def _inline() -> Table:
    return JSON.parse(os.environ.get(_INLINE, ""), _INLINE)
