"""Finding a proxy for a launch, and keeping it up for as long as any launch needs it.

Each launcher holds a **lease**, a locked file that the system releases however it ends. A proxy
that a launcher started stops once no lease on its port is held. One that the user started stays.
"""

import os
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from killick.launch.ports import KILLICK, Port, Serving, overrides_digest
from killick_core.errors import KillickError
from killick_core.local.home import home_id, private_folder, write_private
from killick_core.local.launches import without_credential
from killick_core.settings import Settings

_START_SECONDS = 30
_LOG_BYTES = 1 << 20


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
            with _watched(port, serving and _with_credentials(serving, settings)):
                yield port
            return
        finally:
            lease.release()
            _clear(Path(lease.lock_file))
    raise KillickError("found no free port for the proxy")


def close_if_unused(port: Port) -> bool:
    """If no launch needs the proxy, take the turnstile and keep it until this process ends."""
    try:
        port.turnstile.acquire(timeout=0)
    except Timeout:
        return False
    held = [lease for lease in port.folder.glob("*.lease") if _is_held(lease)]
    if held:
        port.turnstile.release()
    return not held


@dataclass(frozen=True)
class Running:
    """The runs on a home that are still going. It looks when asked, so it misses no new one."""

    home: Path

    def __contains__(self, run: object) -> bool:
        return any(map(_is_held, (self.home / "ports").glob(f"*/{run}.lease")))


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

    return serving.overrides == overrides_digest() and health.get("version") == version("killick")


def _with_credentials(serving: Serving, settings: Settings) -> Serving:
    """A proxy announces its upstreams without them. Our settings may have the same in full."""
    full = {
        (name, without_credential(url)): url for name, url in asdict(settings.upstreams).items()
    }
    upstreams = {name: full.get((name, url), url) for name, url in serving.upstreams.items()}
    return replace(serving, upstreams=upstreams)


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
