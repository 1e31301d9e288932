"""Whether nothing may be kept of a session. A hook asks, and has no time to import the store."""

from contextlib import closing
from pathlib import Path

from killick_core.local.database import Database
from killick_core.model.conversation import digest_of
from memory.capture.schema import FILE, MIGRATIONS


def is_refused(home: Path, session_id: str, *, wait_seconds: float = 10) -> bool:
    """Whether it is private or forgotten."""
    if not session_id or not (home / FILE).exists():
        return False
    with closing(Database(home / FILE, MIGRATIONS, wait_seconds=wait_seconds)) as database:
        sql = "SELECT 1 FROM refusals WHERE name = ?"
        return database.first(sql, (digest_name("session", session_id),)) is not None


def digest_name(kind: str, value: str) -> bytes:
    """Stands for something whose own name must not be stored."""
    return digest_of(f"{kind}\0{value}".encode(errors="replace"))
