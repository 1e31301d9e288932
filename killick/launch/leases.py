"""Leases: locked files that say which launches still need a proxy.

The system releases one however its holders end. The agent inherits its launcher's, so it keeps
its proxy even if the launcher is killed.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from killick.launch.ports import Port
from killick_core.errors import despite_the_disk
from killick_core.local.home import private_folder


@contextmanager
def lease(port: Port, run: str) -> Iterator[None]:
    path = private_folder(port.folder) / f"{run}.lease"
    try:
        with _inheritable_lock(path):
            yield
    finally:
        with despite_the_disk():
            _clear(path)


def close_if_unused(port: Port) -> bool:
    """If no launch needs the proxy, take the turnstile and keep it until this process ends."""
    with despite_the_disk():
        try:
            port.turnstile.acquire(timeout=0)
        except Timeout:
            return False
        if not [path for path in port.folder.glob("*.lease") if _is_held(path)]:
            return True
        port.turnstile.release()
    return False


@dataclass(frozen=True)
class Running:
    """The runs on a home that are still going. It looks when asked, so it misses no new one."""

    home: Path

    def __contains__(self, run: object) -> bool:
        return any(map(_is_held, (self.home / "ports").glob(f"*/{run}.lease")))


@contextmanager
def _inheritable_lock(path: Path) -> Iterator[None]:
    if sys.platform == "win32":
        with FileLock(path):
            yield
        return
    import fcntl

    with os.fdopen(os.open(path, os.O_CREAT, 0o600), "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        os.set_inheritable(file.fileno(), True)
        yield


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0, mode=0o600):
            pass
    except Timeout:
        return True
    _clear(path)  # its launcher was killed
    return False


def _clear(path: Path) -> None:
    shutil.rmtree(path.with_suffix(""), ignore_errors=True)
    path.unlink(missing_ok=True)
