"""Erasing requests that no history will ever continue.

Some clients end each request with a status message, and drop it from the next. Each request is
then stored whole, with a plan and a snapshot of its own, so only the latest is worth keeping.
"""

from killick_core.local.database import Database
from killick_core.model.conversation import Conversation, Role
from proxy.store.requests import StoredRequest

LOOK_BACK = 8  # replies

_CHILDLESS = """
    SELECT id, length, history, plan, observed, parent FROM steps AS step
    WHERE stem = ? AND project = ? AND named = ? AND (session = ? OR NOT named)
        AND NOT EXISTS (SELECT 1 FROM steps WHERE session = step.session AND parent = step.id)
"""
_ITS_OWN_EDITS = """
    DELETE FROM edits WHERE id IN (:plan, :observed)
        AND NOT EXISTS (SELECT 1 FROM steps WHERE id = :parent AND edits.id IN (plan, observed))
"""


def erase_dead_ends(database: Database, request: StoredRequest, conversation: Conversation) -> None:
    """For a request whose last reply answered none that is on record."""
    messages, chain = conversation.messages, conversation.chain
    replies = (at for at, message in enumerate(messages) if message.role is Role.ASSISTANT)
    *earlier, stem = [chain[at] for at in replies][-LOOK_BACK:]
    with database.transaction() as connection:
        connection.execute("UPDATE steps SET stem = ? WHERE id = ?", (stem, request.id))
        for link in earlier:
            whose = (request.project, request.named, request.session)
            for step in connection.execute(_CHILDLESS, (link, *whose)).fetchall():
                if step["history"] not in chain[step["length"] - 1 : step["length"]]:
                    connection.execute("DELETE FROM steps WHERE id = ?", [step["id"]])
                    connection.execute(_ITS_OWN_EDITS, dict(step))
