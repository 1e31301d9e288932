"""What every agent's launcher provides."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from killick.launch.agents.logins import Login
from killick.launch.agents.wiring import Wiring
from killick.launch.config_edits.journal import Change
from killick_core.local.network import Network


@dataclass(frozen=True)
class Invocation:
    arguments: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    direct: str | None = None  # why its calls will not pass through Killick
    caveat: str | None = None

    @property
    def warning(self) -> str | None:
        return self.direct or self.caveat


@dataclass(frozen=True)
class Policy:
    """What an organisation can set for a login, and the agent drops behind a base URL."""

    description: str
    login: Login

    def is_at_stake(self, wiring: Wiring, upstream: str) -> bool:
        """A user with no login may sign in to any, unless Killick leads to their own gateway."""
        if self.login is Login.NONE:
            return not wiring.has_own_upstream(upstream)
        return self.login is not Login.UNMANAGED


class Launcher(ABC):
    name: str  # its command
    package: str  # the command that installs it
    overridden_by = "a variable or a project's settings file"  # what beats an installed base URL
    upstream = "anthropic"  # its usual one, in [upstreams]
    sdk_variable = ""  # a base URL that it shares with an SDK, and loses a policy behind

    @abstractmethod
    def launch(self, wiring: Wiring, arguments: Sequence[str], scratch: Path) -> Invocation:
        """How to start it through Killick. `scratch` is private, and lasts as long as it runs."""

    @abstractmethod
    def install(self, wiring: Wiring) -> dict[Path, list[Change]]:
        """What its own settings must say for every session to pass through Killick."""

    @abstractmethod
    def base_urls(self) -> list[str | None]:
        """Where it would send model calls if started plainly, here. None is its default."""

    def bypass(self) -> str | None:
        """Why it would go direct whatever its base URL."""
        return None

    def network(self, arguments: Sequence[str] = ()) -> Network:
        """How it would reach its provider by itself."""
        return Network.of(os.environ)

    def policy(self, wiring: Wiring) -> Policy | None:
        """What it would lose behind Killick's base URL, if started plainly, here."""
        return None

    def base_url_in_force(self, offered: str | None = None) -> str | None:
        """If its policy hangs on one: its own, given that a shell `offered` this one."""
        return None

    def project_dir(self, arguments: Sequence[str]) -> str | None:
        """The directory that its arguments tell it to work in."""
        return None


def take_option(arguments: Sequence[str], *names: str) -> tuple[list[str], list[str]]:
    """Every value of an option, however it is written, and the arguments without it."""
    values: list[str] = []
    rest: list[str] = []
    leads = tuple(f"{name}=" for name in names) + tuple(n for n in names if len(n) == 2)
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            rest += [argument, *remaining]
        elif argument in names:
            value = next(remaining, None)
            if value is None:
                rest.append(argument)  # the agent will say what is missing
            else:
                values.append(value)
        elif lead := next(filter(argument.startswith, leads), None):
            values.append(argument.removeprefix(lead))
        else:
            rest.append(argument)
    return values, rest


def option(arguments: Sequence[str], *names: str) -> str | None:
    """An option's last value."""
    return next(reversed(take_option(arguments, *names)[0]), None)


def is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")
