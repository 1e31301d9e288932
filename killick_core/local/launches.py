"""Launches: what a `/p/ID` prefix in an agent's base URL stands for."""

import hashlib
import json
import os
import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from killick_core.local.home import write_private
from killick_core.local.network import Network

LAUNCH_PROXY = re.compile(
    r"http://killick:(?P<launch>[0-9a-f]{16})@127\.0\.0\.1:(?P<port>\d{1,5})"
)  # as an intercepted agent's HTTPS_PROXY


@dataclass(frozen=True)
class Launch:
    project_dir: str | None = None
    upstream: str | None = None  # takes the prefix's place; the rest of the path is appended
    run: str = ""  # labels the sessions of one `killick run`
    private: bool = False
    cloud: str = ""  # whose own host serves it, if there is no `upstream`
    region: str = ""  # of that host, for a request that names none
    signer: int = 0  # the port of the process that signs its requests for AWS
    network: Network | None = None  # how the agent would reach the upstream; else as the proxy does
    intercepts: tuple[str, ...] = ()  # domains to decrypt, if Killick is the agent's HTTPS_PROXY

    @property
    def lends_credentials(self) -> bool:
        """Whether a request under its id gains a password or a client certificate."""
        return has_credential(self.upstream) or bool(self.network and self.network.authenticates)


_ALWAYS_STORED = ("project_dir", "upstream", "run", "private")  # others only if they are set


def register_launch(home: Path, launch: Launch) -> str:
    """Record a launch for any proxy on this home, and return its URL prefix."""
    fields = {k: v for k, v in asdict(launch).items() if v or k in _ALWAYS_STORED}
    content = json.dumps(fields, sort_keys=True).encode()
    # Such an id is a password, and anyone could work out the hash of a usual record.
    key = _key_of(home) if launch.intercepts or launch.lends_credentials else b""
    name = hashlib.sha256(key + content).hexdigest()[:16]
    write_private(home / "launches" / f"{name}.json", content)
    return f"/p/{name}"


def _key_of(home: Path) -> bytes:
    """Kept, so that installing again changes nothing. Records are found without it."""
    if not (path := home / "launch-key").exists():
        write_private(path, os.urandom(32))
    return path.read_bytes()


def find_launch(home: Path, name: str) -> Launch | None:
    """None if its record is gone or damaged."""
    if not re.fullmatch(r"[0-9a-f]{16}", name):
        return None
    try:
        fields = json.loads((home / "launches" / f"{name}.json").read_bytes())
        network = Network(**fields.pop("network")) if "network" in fields else None
        intercepts = tuple(fields.pop("intercepts", ()))
        return Launch(**fields, network=network, intercepts=intercepts)
    except (OSError, ValueError, TypeError, AttributeError):
        return None


def prune_launches(home: Path, *, before: float, running: Container[str]) -> None:
    """Delete the records of runs that are over, if they are old or hold a credential.

    `env` and `install` keep theirs.
    """
    for path in (home / "launches").glob("*.json"):
        with suppress(FileNotFoundError):  # pruned by another
            launch = find_launch(home, path.stem)
            if not launch or not launch.run or launch.run in running:
                continue
            if has_credential(launch.upstream) or path.stat().st_mtime < before:
                path.unlink()


def has_credential(url: str | None) -> bool:
    return url is not None and url != without_credential(url)


def without_credential(url: str) -> str:
    """A token is often given as the user's name alone, so that goes too."""
    return re.sub(r"^(\w+://)[^/?#]*@", r"\1", url)
