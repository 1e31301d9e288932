"""Telling builds apart. Installs from git share a version, so the code itself is named too."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGES = ("certs", "compaction", "killick", "killick_core", "memory", "proxy", "receipts")


@cache
def build() -> str:
    """Such as `0.2.0+1a2b3c4d`, for the code as it was on disk when this was first asked."""
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(path for name in PACKAGES for path in (root / name).rglob("*.py")):
        digest.update(path.read_bytes())
    return f"{version('killick')}+{digest.hexdigest()[:8]}"


def install_stamp() -> tuple[int, int] | None:
    """A cheap value that changes when Killick is installed again. None while it is absent."""
    try:
        status = Path(__file__).stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns
