"""Requests to capture, left by the stop hook and the watcher for a worker process.

Reading transcripts in a process of its own keeps it off the proxy's GIL and out of the hook's
time. A request stays until it has been served, so none is lost to a busy lock or a shutdown.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from killick_core.local.home import private_folder, write_private

if TYPE_CHECKING:
    from subprocess import Popen

LOG_BYTES = 1 << 20
RECENT_SECONDS = 60


def request(home: Path, agent: str, path: Path | None = None) -> Path:
    """Ask for one transcript file, or for all of an agent's."""
    note = home / "inbox" / f"{time.time_ns()}-{os.getpid()}.json"
    write_private(
        note, json.dumps({"agent": agent, "path": path and str(path)}).encode(), durable=False
    )
    return note


def waiting(home: Path) -> list[Path]:
    """Oldest first."""
    return sorted((home / "inbox").glob("[0-9]*.json"))


def is_recent(note: Path) -> bool:
    """Whether a worker can be expected to be on its way. One that died is not waited for."""
    try:
        return time.time() - note.stat().st_mtime < RECENT_SECONDS
    except FileNotFoundError:
        return False


def wanted(note: Path) -> tuple[str, Path | None] | None:
    try:
        content = json.loads(note.read_bytes())
        return str(content["agent"]), Path(content["path"]) if content["path"] else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def start_worker(home: Path) -> "Popen[bytes]":
    """Serve the inbox in a detached process, which gives up at once if another is at work."""
    import subprocess  # a hook that finds a daemon is spared this

    with log_file(home).open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-E", "-P", "-m", "killick", "ingest", "--inbox"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=home,
            env=os.environ | {"KILLICK_HOME": str(home)},
            start_new_session=True,
        )


def log_file(home: Path) -> Path:
    """The log that the daemon and the workers append to, cut to its newer half when large."""
    path = private_folder(home) / "daemon.log"
    if not path.exists():
        path.touch(0o600)
    elif path.stat().st_size > LOG_BYTES:
        path.write_bytes(path.read_bytes()[-LOG_BYTES // 2 :].partition(b"\n")[2])
    return path


def wait_until_served(home: Path, seconds: float = 5) -> None:
    """So that a reader finds what a stop hook asked for a moment ago."""
    give_up = time.time() + seconds
    while time.time() < give_up and any(map(is_recent, waiting(home))):
        time.sleep(0.05)
