"""Changes to memory that the user has yet to be told of. Light enough for a hook."""

from enum import StrEnum

from killick_core.local.database import Database


class NoticeKind(StrEnum):
    REMEMBERED = "remembered"
    WITHDRAWN = "withdrawn"
    PROPOSED = "proposed"  # by the agent, without the user's words to show for it
    DOUBTED = "doubted"  # likewise, that it be forgotten


def post(
    database: Database, session: str, project: str | None, id: str, change: NoticeKind
) -> None:
    if session:
        sql = "REPLACE INTO notices VALUES (?, ?, ?, ?)"
        database.query(sql, (project or "", id, session, change))


def collect(database: Database, session: str) -> list[tuple[NoticeKind, str, str]]:
    """Each change once, with its memory's id and text."""
    sql = """SELECT change, id, text FROM notices JOIN memories USING (scope, id)
        WHERE notices.session = ? ORDER BY notices.rowid"""
    if not database.query(sql, (session,)):  # most turns, which then need no write lock
        return []
    with database.transaction() as connection:
        rows = connection.execute(sql, (session,)).fetchall()
        connection.execute("DELETE FROM notices WHERE session = ?", (session,))
    return [(NoticeKind(change), id, text) for change, id, text in rows]
