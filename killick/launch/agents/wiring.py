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
from killick_core.local.launches import Launch, find_launch, has_credential, register_launch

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
        port, upstream = self.port, _checked(own) if own else None
        if upstream and (local := _LOCAL.fullmatch(upstream)):
            there = Port(self.home, int(local["port"]))
            earlier = find_launch(self.home, local["launch"] or "")
            if there.number == self.port or there.is_ours():
                port, upstream = there.number, None
            elif there.health():
                return upstream  # another home's Killick: twice through would do harm
            if earlier:
                upstream = earlier.upstream and earlier.upstream + (local["rest"] or "")
            elif local["launch"]:
                raise KillickError(
                    "the agent's base URL names a Killick launch that is gone. Unset it, or "
                    "run `killick uninstall AGENT`."
                )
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
                changes.append(old)
            elif _names_a_launch(old.value) and self.leads_here(new.value):
                changes[changes.index(new)] = new if _names_a_launch(new.value) else old
        return changes

    def leads_here(self, url: str | None) -> bool:
        local = _LOCAL.fullmatch((url or "").rstrip("/"))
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


def loopback_exemption(variables: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The variables that keep a user's own proxy away from Killick, if they have one."""
    named = {name.lower() for name, value in variables.items() if value}
    if not named & {"http_proxy", "https_proxy", "all_proxy"} and not getproxies().get("http"):
        return {}
    listed = f"{variables.get('no_proxy', '')},{variables.get('NO_PROXY', '')}"
    hosts = listed.replace(",", " ").split()
    exempt = "*" if "*" in hosts else ",".join(dict.fromkeys([*hosts, *LOOPBACK]))
    return {"NO_PROXY": exempt, "no_proxy": exempt}


def _names_a_launch(url: str) -> bool:
    local = _LOCAL.fullmatch(url)
    return bool(local and local["launch"])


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
