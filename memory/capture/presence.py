"""Whether a daemon is running on a home, and how to reach it.

Only a live daemon listens on its socket, so that is the test. The PID in its file is trusted
only after it, and a stale or reused one is never signalled.
"""

import json
import socket
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Presence:
    pid: int
    url: str
    started: float
    socket: str


def presence_file(home: Path) -> Path:
    return home / "daemon.json"


def poke(home: Path) -> Presence | None:
    """Have the daemon capture what is waiting. None if there is no daemon."""
    if not hasattr(socket, "AF_UNIX"):
        return None
    try:
        presence = Presence(**json.loads(presence_file(home).read_bytes()))
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(0.05)
            connection.connect(presence.socket)
    except (OSError, ValueError, TypeError):
        return None
    return presence
