"""The folder that holds all of Killick's state, readable by its owner alone."""

import hashlib
import os
from pathlib import Path

from killick_core.errors import despite_the_disk, file_errors
from killick_core.local.files import expanded

_ROOM_BYTES = 64 << 10  # enough for a launch's own files


def find_home() -> Path:
    """Where state lives. It is created by whatever first writes to it."""
    if chosen := os.environ.get("KILLICK_HOME"):
        return expanded(chosen).absolute()
    from platformdirs import user_data_path

    return user_data_path("killick", appauthor=False)


def home_id(home: Path) -> str:
    """Lets a client tell which home a proxy serves, without the proxy naming it."""
    return hashlib.sha256(os.fsencode(home.resolve())).hexdigest()[:16]


def private_folder(path: Path) -> Path:
    """Create `path` and its missing parents, each 0700, and tighten it if it exists."""
    with file_errors("use the folder", path):
        for parent in reversed(path.parents):
            if not parent.exists():
                parent.mkdir(0o700, exist_ok=True)
        path.mkdir(0o700, exist_ok=True)
        if path.stat().st_mode & 0o077:
            path.chmod(0o700)
    return path


def has_room(home: Path) -> bool:
    """False if its disk is full or read-only."""
    import tempfile

    with despite_the_disk(), tempfile.TemporaryFile(buffering=0, dir=private_folder(home)) as probe:
        return probe.write(bytes(_ROOM_BYTES)) == _ROOM_BYTES
    return False


def write_private(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace `path` atomically with a 0600 file. Unless durable, a power cut may empty it."""
    import tempfile

    descriptor, draft = tempfile.mkstemp(dir=private_folder(path.parent), prefix=".draft-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
