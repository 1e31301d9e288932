"""A proxy's port, seen from another process: who listens there, and with what settings."""

import hashlib
import http.client
import json
import os
import socket
import sys
import time
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from killick_core.errors import KillickError, despite_the_disk
from killick_core.local.home import home_id, private_folder, write_private
from killick_core.local.launches import without_credential
from killick_core.settings import Settings
from killick_core.settings.load import setting_variables

# This very install, whatever PATH, PYTHONPATH and the working directory hold.
PYTHON = (sys.executable, "-E", "-P")
KILLICK = (*PYTHON, "-m", "killick")


@dataclass(frozen=True)
class Serving:
    """What a launcher must know of the last proxy on a port, to share it or to stand in for it."""

    pid: int
    overrides: str
    upstreams: dict[str, str]
    upstream: str | None
    for_launches: bool


class Port:
    def __init__(self, home: Path, number: int) -> None:
        self.home = home
        self.number = number
        self.folder = home / "ports" / str(number)

    def in_use(self) -> bool:
        with socket.socket() as probe:
            probe.settimeout(2)
            try:
                probe.connect(("127.0.0.1", self.number))
            except ConnectionRefusedError:
                return False
            except OSError:
                return True  # too busy to accept
            return bool(probe.getsockname() != probe.getpeername())  # TCP can connect to itself

    def health(self) -> dict[str, Any] | None:
        """What the listener says of itself, if it is Killick on any home."""
        connection = http.client.HTTPConnection("127.0.0.1", self.number, timeout=3)
        try:
            connection.request("GET", "/_killick/health")
            answer = json.loads(connection.getresponse().read(1 << 16))
        except (OSError, ValueError, http.client.HTTPException):
            return None
        finally:
            connection.close()
        return answer if isinstance(answer, dict) and "home_id" in answer else None

    def is_ours(self) -> bool:
        health = self.health()
        return health is not None and health["home_id"] == home_id(self.home)

    def stale_build(self) -> str | None:
        """The build of the Killick that listens here, if it is not this one."""
        from killick_core.build import build

        health = self.health()
        running = health and health.get("build", health.get("version"))
        return str(running) if running and running != build() else None

    def announce(self, settings: Settings, upstream: str | None, *, for_launches: bool) -> None:
        upstreams = {n: without_credential(url) for n, url in asdict(settings.upstreams).items()}
        upstream = upstream and without_credential(upstream)
        serving = Serving(os.getpid(), overrides_digest(), upstreams, upstream, for_launches)
        with despite_the_disk():
            write_private(self.folder / "serving.json", json.dumps(asdict(serving)).encode())

    def serving(self) -> Serving | None:
        """The announcement of the proxy that is listening now, if it made one."""
        try:
            serving = Serving(**json.loads((self.folder / "serving.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        return serving if serving.pid == (self.health() or {}).get("pid") else None

    def ignores_our_settings(self) -> bool:
        serving = self.serving()
        return serving is not None and overrides_digest() not in ("", serving.overrides)

    def wait_until_recorded(self, seconds: float = 5) -> None:
        """The proxy writes the ledger after it has replied."""
        give_up = time.monotonic() + seconds
        while (self.health() or {}).get("pending") and time.monotonic() < give_up:
            time.sleep(0.02)

    def scratch(self, run: str) -> Path:
        """A place for a run's own files, which goes when its lease does."""
        return self.folder / run

    @cached_property
    def turnstile(self) -> FileLock:
        """Held while a proxy starts or stops, so that no launch adopts one that is leaving."""
        return FileLock(private_folder(self.folder) / "turnstile", mode=0o600)


def fixed_port(number: int, setting: str) -> int:
    if not number:
        raise KillickError(f"{setting} is 0, so the port changes with each start. Choose one.")
    return number


def overrides_digest() -> str:
    """A digest of the settings in this process's variables. A proxy follows the files by itself."""
    given = sorted(
        item for item in setting_variables().items() if item[0] != "KILLICK_SERVER__PORT"
    )
    return hashlib.sha256(json.dumps(given).encode()).hexdigest() if given else ""
