"""What a project's next conversation would get in place of its standing context.

There is one for each project and agent, and it is erased with the request that it was made from.
"""

from typing import NamedTuple

from killick_core.local.database import Database
from killick_core.model.call import Call
from killick_core.redact import redact
from proxy.store.packing import pack, unpack

_SAVE = """
    REPLACE INTO previews SELECT project, :agent, id, :body FROM steps
    WHERE history = :history AND session = :session LIMIT 1
"""
_READ = (
    "SELECT project, agent, body FROM previews WHERE coalesce(?, project) = project ORDER BY 1, 2"
)


class Previewed(NamedTuple):
    kind: str
    name: str
    source: str
    key: str  # empty if it is sent whole
    text: str  # empty if it is deferred


def save_preview(database: Database, call: Call, pieces: list[Previewed]) -> None:
    place = {"history": call.conversation.chain[-1], "session": call.session}
    database.query(_SAVE, place | {"agent": call.agent, "body": pack(pieces)})


def read_previews(
    database: Database, project: str | None
) -> dict[tuple[str, str], list[Previewed]]:
    """By project and agent."""
    rows = database.query(_READ, [project]) if database.path.exists() else []
    return {(project, agent): list(map(_shown, unpack(body))) for project, agent, body in rows}


def _shown(stored: list[str]) -> Previewed:
    piece = Previewed(*stored)
    return piece._replace(text=redact(piece.text))
