"""The token that opens the dashboard. Whoever can read Killick's home has it."""

import secrets
from pathlib import Path

from killick_core.errors import KillickError
from killick_core.local.home import write_private

PAGE = "/_killick/dashboard"


def address(home: Path, port: int, approval: str = "") -> str:
    """The dashboard's URL. The token is made on first use, and again if its file is deleted."""
    if not _stored(home):
        write_private(home / "dashboard-token", secrets.token_urlsafe(32).encode())
    url = f"http://127.0.0.1:{port}{PAGE}?token={_stored(home).decode()}"
    return f"{url}#overview?approval={approval}" if approval else url


def is_token(home: Path, given: str) -> bool:
    token = _stored(home)
    return bool(token) and secrets.compare_digest(token, given.encode(errors="replace"))


def _stored(home: Path) -> bytes:
    try:
        return (home / "dashboard-token").read_bytes().strip()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise KillickError(f"cannot read the dashboard's token: {error.strerror}") from error
