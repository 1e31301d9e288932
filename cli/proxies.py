"""Finding a proxy for a launch, and keeping it up for as long as any launch needs it.

Each launcher holds a **lease**, a locked file that the system releases however it ends. A proxy
that a launcher started stops once no lease on its port is held. One that the user started stays.
"""

import hashlib
import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from killick.errors import KillickError
from killick.home import home_id, private_folder, write_private
from killick.settings import Settings

# This very install, whatever PATH, PYTHONPATH and the working directory hold.
KILLICK = (sys.executable, "-E", "-P", "-m", "killick")

_START_SECONDS = 30
_LOG_BYTES = 1 << 20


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

    def announce(self, settings: Settings, upstream: str | None, *, for_launches: bool) -> None:
        upstreams = asdict(settings.upstreams)
        serving = Serving(os.getpid(), _overrides(), upstreams, upstream, for_launches)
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
        return serving is not None and _overrides() not in ("", serving.overrides)

    def wait_until_recorded(self, seconds: float = 5) -> None:
        """The proxy writes the ledger after it has replied."""
        give_up = time.monotonic() + seconds
        while (self.health() or {}).get("pending") and time.monotonic() < give_up:
            time.sleep(0.02)

    def close_if_unused(self) -> bool:
        """If no launch needs the proxy, take the turnstile and keep it until this process ends."""
        try:
            self.turnstile.acquire(timeout=0)
        except Timeout:
            return False
        held = [lease for lease in self.folder.glob("*.lease") if _is_held(lease)]
        if held:
            self.turnstile.release()
        return not held

    def scratch(self, run: str) -> Path:
        """A place for a run's own files, which goes when its lease does."""
        return self.folder / run

    @cached_property
    def turnstile(self) -> FileLock:
        """Held while a proxy starts or stops, so that no launch adopts one that is leaving."""
        return FileLock(private_folder(self.folder) / "turnstile", mode=0o600)


@contextmanager
def leased_proxy(home: Path, settings: Settings, run: str) -> Iterator[Port]:
    """A port on which a proxy listens until the block ends."""
    for port in _candidates(home, settings):
        lease = FileLock(private_folder(port.folder) / f"{run}.lease", mode=0o600)
        try:
            with port.turnstile:
                lease.acquire()
                if not port.in_use():
                    _start(port, None)
                elif not _can_share(port):
                    continue
                serving = port.serving()
            with _watched(port, serving):
                yield port
            return
        finally:
            lease.release()
            _clear(Path(lease.lock_file))
    raise KillickError("found no free port for the proxy")


def setting_variables() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k.startswith("KILLICK_") and "__" in k and v}


def fixed_port(number: int, setting: str) -> int:
    if not number:
        raise KillickError(f"{setting} is 0, so the port changes with each start. Choose one.")
    return number


def running(home: Path) -> set[str]:
    """Every run on this home that may still be going."""
    return {lease.stem for lease in (home / "ports").glob("*/*.lease")}


def _candidates(home: Path, settings: Settings) -> Iterator[Port]:
    if settings.server.port:
        yield Port(home, settings.server.port)
    for _ in range(3):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            number = spare.getsockname()[1]
        yield Port(home, number)


def _can_share(port: Port) -> bool:
    """A proxy that the user runs is meant for every launch. A launch's own is for its like."""
    health, serving = port.health(), port.serving()
    if not health or health["home_id"] != home_id(port.home):
        return False
    if not serving or not serving.for_launches:
        return True
    from importlib.metadata import version

    return serving.overrides == _overrides() and health.get("version") == version("killick")


@contextmanager
def _watched(port: Port, serving: Serving | None) -> Iterator[None]:
    """Bring the proxy back if it dies. Agents retry for a few seconds, which is enough."""
    ended = threading.Event()

    def watch() -> None:
        pause = 0.25
        while not ended.wait(pause):
            try:
                if not port.in_use():
                    with port.turnstile:
                        if not port.in_use():
                            _start(port, serving)
                pause = 0.25
            except (KillickError, OSError):
                pause = min(pause * 2, 10)  # the log says why; the terminal is the agent's

    threading.Thread(target=watch, name="watch the proxy", daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _start(port: Port, replaced: Serving | None) -> None:
    command = [*KILLICK, "serve", "--port", str(port.number), "--for-launches"]
    # The proxy will serve other launches too, so it takes nothing that is about this one.
    own = ("KILLICK_PROJECT_DIR", "KILLICK_PRIVATE")
    environment = {name: value for name, value in os.environ.items() if name not in own}
    environment["KILLICK_HOME"] = str(port.home)
    if replaced:  # credentials must keep going where they went
        for name, url in replaced.upstreams.items():
            environment[f"KILLICK_UPSTREAMS__{name.upper()}"] = replaced.upstream or url
    log = port.home / "proxy.log"
    if not log.exists() or log.stat().st_size > _LOG_BYTES:
        write_private(log, b"")
    with log.open("a+b") as output:
        start = output.tell()
        process = subprocess.Popen(
            command,
            env=environment,
            cwd=port.home,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,  # out of reach of this terminal's Ctrl-C
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    threading.Thread(target=process.wait, name="reap the proxy", daemon=True).start()
    give_up = time.monotonic() + _START_SECONDS
    while not port.is_ours():
        if process.returncode is not None or time.monotonic() > give_up:
            process.kill()
            said = log.read_bytes()[start:].decode(errors="replace").strip()[-600:]
            raise KillickError(f"the proxy did not start (see {log}).\n{said}".strip())
        time.sleep(0.02)


def _is_held(lease: Path) -> bool:
    try:
        with FileLock(lease, timeout=0, mode=0o600):
            pass
    except Timeout:
        return True
    _clear(lease)  # its launcher was killed
    return False


def _clear(lease: Path) -> None:
    shutil.rmtree(lease.with_suffix(""), ignore_errors=True)
    lease.unlink(missing_ok=True)


def _overrides() -> str:
    """A digest of the settings in this process's variables. A proxy follows the files by itself."""
    given = sorted(
        item for item in setting_variables().items() if item[0] != "KILLICK_SERVER__PORT"
    )
    return hashlib.sha256(json.dumps(given).encode()).hexdigest() if given else ""
