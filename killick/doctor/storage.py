"""The home: who can read it, and whether what it holds is sound."""

import os
import shlex
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from killick.doctor import Finding
from killick_core.errors import KillickError
from killick_core.settings import Settings

_LOW_BYTES = 200 << 20


def check_home(home: Path) -> Iterator[Finding]:
    nearest = next(folder for folder in (home, *home.parents) if os.path.lexists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        remedy = "Make it a folder that you own, or set KILLICK_HOME to one."
        yield Finding("home", "failure", f"cannot write in {nearest}", remedy)
    elif (free := shutil.disk_usage(nearest).free) < _LOW_BYTES:
        remedy = "Free some space. `killick gc` deletes what is past its retention."
        yield Finding("home", "warning", f"only {free >> 20} MB are free for {home}", remedy)
    else:
        yield Finding("home", "ok", str(home))


def check_permissions(home: Path) -> Iterator[Finding]:
    if sys.platform == "win32" or not home.is_dir():
        return
    shared = []
    for path in (home, *home.rglob("*")):
        with suppress(FileNotFoundError):
            if path.stat().st_mode & 0o077:
                shared.append(path)
    if not shared:
        yield Finding("permissions", "ok", "only you can read Killick's files")
        return
    # Inside a closed folder a file's own mode is a second defence, unless it holds a key.
    serious = home in shared or any(path.name == "ca-key.pem" for path in shared)
    others = f" and {len(shared) - 1} more" if len(shared) > 1 else ""
    detail = f"the permissions of {shared[0]}{others} let other users in"
    remedy = f"chmod -R go-rwx {shlex.quote(str(home))}"
    yield Finding("permissions", "failure" if serious else "warning", detail, remedy)


def check_databases(home: Path) -> Iterator[Finding]:
    files = sorted(home.glob("*.db"))
    faults = {path: fault for path in files if (fault := _fault(path))}
    for path, fault in faults.items():
        remedy = (
            "Stop Killick, then restore the file from a backup, or move it and its -wal and -shm "
            "files aside to start it afresh."
        )
        yield Finding("databases", "failure", f"{path} is damaged: {fault}", remedy)
    if not faults:
        yield Finding("databases", "ok", f"{len(files)} intact" if files else "none yet")


def check_certificate(home: Path, settings: Settings) -> Iterator[Finding]:
    from certs.authority import Authority

    authority = Authority(home)
    if not authority.exists():
        return
    try:
        expiry = authority.check(settings.intercept.hosts).not_valid_after_utc
    except KillickError as error:
        yield Finding("certificate", "failure", str(error), "killick certs rotate")
    else:
        yield Finding("certificate", "ok", f"valid until {expiry:%Y-%m-%d}")


def _fault(path: Path) -> str | None:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as connection:
            verdict = str(connection.execute("PRAGMA integrity_check(1)").fetchone()[0])
    except sqlite3.Error as error:
        return str(error)
    return None if verdict == "ok" else verdict.splitlines()[-1]
