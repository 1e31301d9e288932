"""The URLs, commands and variables that join an agent to one proxy."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies

from killick.launch.agents.variables import Variable
from killick.launch.config_edits.commands import places_of
from killick.launch.config_edits.formats import Table, lookup
from killick.launch.config_edits.journal import Change
from killick.launch.ports import KILLICK, Port
from killick_core.errors import KillickError
from killick_core.local.launches import (
    LAUNCH_PROXY,
    Launch,
    find_launch,
    has_credential,
    register_launch,
)
from killick_core.local.network import PROXY_VARIABLES, exempt_hosts
from killick_core.settings.load import load_settings
from killick_core.settings.server import UpstreamSettings

LOOPBACK = ("127.0.0.1", "localhost")
HOOK_SECONDS = 10

_LOCAL = re.compile(
    r"http://(?:127\.0\.0\.1|localhost):(?P<port>\d{1,5})"
    r"(?:/p/(?P<launch>[0-9a-f]{16})(?:\.\w+)?(?P<rest>/.*)?|/v1|/v1beta)?"
)


@dataclass(frozen=True)
class Wiring:
    home: Path
    port: int
    launch: Launch = Launch()  # noqa: RUF009 (it is frozen)

    def base_url(self, own: object = None, version: str = "", secret: str = "") -> str:
        """The URL to give an agent in place of its `own`, which stays the upstream.

        `version` is what this agent expects a base URL to end with, such as `/v1`. `secret` is
        for the launch's signer, and is in no record.
        """
        port, upstream = self._unwrapped(own)
        if not port:
            return upstream or ""  # another home's Killick: twice through would do harm
        if has_credential(upstream) and not self.launch.run:
            raise KillickError(
                f"{_source_of(own)} holds a password, which Killick would have to keep on disk. "
                "Use `killick run`, or move the URL to [upstreams] in Killick's config.toml."
            )
        if upstream and not upstream.endswith(version):
            version = ""
        launch = replace(self.launch, upstream=upstream and upstream.removesuffix(version))
        prefix = register_launch(self.home, launch) if launch != Launch() else ""
        return f"http://127.0.0.1:{port}{prefix}{secret and '.'}{secret}{version}"

    def proxy_url(self, domains: Sequence[str], own: object = None) -> str:
        """The HTTPS_PROXY that decrypts `domains`. `own` is the base URL that it replaces."""
        prefix = register_launch(self.home, replace(self.launch, intercepts=tuple(domains)))
        port = self._unwrapped(own)[0] or self.port
        return f"http://killick:{prefix.removeprefix('/p/')}@127.0.0.1:{port}"

    def gateway(self, own: str | None) -> str | None:
        """Where an agent's base URL leads beyond Killick. None is the provider."""
        return None if own and is_killicks(own) else self._unwrapped(own)[1]

    def lends_credentials(self, base_url: str) -> bool:
        local = _LOCAL.fullmatch(base_url)
        launch = find_launch(self.home, local["launch"] or "") if local else None
        return launch is not None and launch.lends_credentials

    def has_own_upstream(self, name: str) -> bool:
        usual, serving = vars(UpstreamSettings())[name], Port(self.home, self.port).serving()
        if serving:
            return bool((serving.upstream or serving.upstreams[name]) != usual)
        return bool(vars(load_settings(self.home).upstreams)[name] != usual)

    def renewed(self, wanted: Sequence[Change], earlier: Sequence[Change]) -> list[Change]:
        """With what an earlier install took from variables that are not set now.

        Above all that is a gateway, whose key must not start going to the provider.
        """
        changes = list(wanted)
        for old in (change for change in earlier if isinstance(change.value, str)):
            if local := _LOCAL.fullmatch(old.value):
                old = replace(old, value=f"http://127.0.0.1:{self.port}{old.value[local.end(1) :]}")
            new = next((change for change in changes if change.keys == old.keys), None)
            if not new:
                if not (is_killicks(old.value) or old.value.startswith(str(self.home))):
                    changes.append(old)  # but not the remains of interception
            elif self._names_a_gateway(old.value) and not self._names_a_gateway(new.value):
                is_another_killick = _LOCAL.fullmatch(new.value) and not self.leads_here(new.value)
                changes[changes.index(new)] = new if is_another_killick else old
        return changes

    def leads_here(self, url: str | None) -> bool:
        local = _LOCAL.fullmatch((url or "").rstrip("/")) or LAUNCH_PROXY.fullmatch(url or "")
        if not local or int(local["port"]) != self.port:
            return False
        return not local["launch"] or find_launch(self.home, local["launch"]) is not None

    def shell_command(self, *arguments: str) -> str:
        """A Killick command line. It names no launch, since Codex asks anew when it changes."""
        return f"KILLICK_HOME={shlex.quote(str(self.home))} {shlex.join([*KILLICK, *arguments])}"

    def hook(self, name: str, timeout: int = HOOK_SECONDS) -> dict[str, object]:
        """A hook for every tool, in the shape that Claude Code, Codex and Gemini CLI share."""
        command = self.shell_command("hook", name)
        return {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}

    def missing_hooks(self, names: Mapping[str, str], layers: Sequence[Table]) -> list[Change]:
        """The hook for each event, unless `killick install` has put it in the settings."""
        changes = []
        for event, name in names.items():
            lists = (lookup(layer, "hooks", event) for layer in layers)
            if not any(any(places_of(self.hook(name), hooks)) for hooks in lists):
                changes.append(Change(("hooks", event), self.hook(name), append=True))
        return changes

    def mcp_server(self) -> dict[str, object]:
        return {"command": KILLICK[0], "args": [*KILLICK[1:], "mcp"], "env": self.mcp_variables()}

    def mcp_variables(self) -> dict[str, str]:
        """Spelled out, because some agents start servers with a bare environment."""
        project = {"KILLICK_PROJECT_DIR": self.launch.project_dir or ""}
        return self.variables() | {name: value for name, value in project.items() if value}

    def variables(self) -> dict[str, str]:
        """What Killick's commands need when the agent runs them."""
        variables = {"KILLICK_HOME": str(self.home), "KILLICK_RUN": self.launch.run}
        variables["KILLICK_PRIVATE"] = "1" if self.launch.private else ""
        return {name: value for name, value in variables.items() if value}

    def _unwrapped(self, own: object) -> tuple[int | None, str | None]:
        """The port to use, unless `own` is another home's Killick, and the upstream."""
        port, upstream = self.port, _checked(own) if own else None
        if upstream and (local := _LOCAL.fullmatch(upstream)):
            there = Port(self.home, int(local["port"]))
            earlier = find_launch(self.home, local["launch"] or "")
            if there.number == self.port or there.is_ours():
                port, upstream = there.number, None
            elif there.health():
                return None, upstream
            if earlier:
                upstream = earlier.upstream and earlier.upstream + (local["rest"] or "")
            elif local["launch"]:
                raise KillickError(
                    "the agent's base URL names a Killick launch that is gone. Unset it, or "
                    "run `killick uninstall AGENT`."
                )
        return port, upstream

    def _names_a_gateway(self, url: str) -> bool:
        if not (local := _LOCAL.fullmatch(url)) or not local["launch"]:
            return False
        launch = find_launch(self.home, local["launch"])
        return not launch or bool(launch.upstream)


def is_killicks(proxy: str) -> bool:
    return bool(LAUNCH_PROXY.fullmatch(proxy))


def launch_behind(home: Path, proxy: str) -> Launch | None:
    """The launch that an HTTPS_PROXY stands for, if it is Killick's."""
    return find_launch(home, ours["launch"]) if (ours := LAUNCH_PROXY.fullmatch(proxy)) else None


def loopback_exemption(variables: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The variables that keep a user's own proxy away from Killick, if they have one."""
    named = {name.lower() for name, value in variables.items() if value}
    if not named & set(PROXY_VARIABLES) and not getproxies().get("http"):
        return {}
    hosts = exempt_hosts(variables)
    exempt = "*" if "*" in hosts else ",".join(dict.fromkeys([*hosts, *LOOPBACK]))
    return {"NO_PROXY": exempt, "no_proxy": exempt}


def _checked(url: object) -> str:
    """The message leaves the URL out, because it may hold a credential."""
    try:
        parts = urlsplit(url.strip() if isinstance(url, str) else "")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.geturl().rstrip("/")
    except ValueError:
        pass
    raise KillickError(f"{_source_of(url)} is not a valid http:// or https:// URL")


def _source_of(url: object) -> str:
    if isinstance(url, Variable):
        return url.source
    holders = (name for name, value in os.environ.items() if value == url)
    return next(holders, "the base URL in the agent's settings")
