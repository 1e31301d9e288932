"""What a turn changed in memory, and how to undo it, for the agent to show when it stops."""

from pathlib import Path
from typing import Any

from killick.hooks.receipt import shows_messages
from killick_core.fence import one_line
from killick_core.local.database import Database
from memory.store.notices import NoticeKind, collect
from memory.store.tables import MIGRATIONS

_LINES = {
    NoticeKind.REMEMBERED: "Killick remembered “{text}”. Undo: killick memory forget {id}",
    NoticeKind.WITHDRAWN: "Killick withdrew “{text}”. Undo: killick review {id} --restore",
    NoticeKind.PROPOSED: "The agent would remember “{text}”. Accept: killick review {id} --approve",
    NoticeKind.DOUBTED: "The agent would forget “{text}”. Accept: killick memory forget {id}",
}


def on_stop(home: Path, event: dict[str, Any]) -> dict[str, Any] | None:
    database = Database(home / "memory.db", MIGRATIONS, wait_seconds=0.1)
    session = event.get("session_id") or event.get("sessionId")
    if not (isinstance(session, str) and shows_messages(event) and database.path.exists()):
        return None
    lines = [
        _LINES[change].format(id=id, text=one_line(text, 120).removesuffix("."))
        for change, id, text in collect(database, session)
    ]
    return {"systemMessage": "\n".join(lines)} if lines else None
