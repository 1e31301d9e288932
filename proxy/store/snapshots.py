"""What the model saw in each request, for `killick inspect` and the dashboard."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from killick_core.agents.tools import actions
from killick_core.errors import KillickError
from killick_core.local.database import Database
from killick_core.model.call import Outcome
from killick_core.model.conversation import Opaque, Text, ToolCall, ToolResult
from killick_core.model.plan import Trim
from killick_core.model.standing import trimmed_text, trims_in
from killick_core.model.view import Piece, forwarded_tokens, pieces
from killick_core.redact import redact
from proxy.store.packing import pack, unpack
from proxy.store.plan_store import SNAPSHOT_DAYS
from proxy.store.requests import StoredRequest
from proxy.store.showing import Redactor

WHY_NO_SNAPSHOT = (
    f"Requests are kept until their session has been idle for {SNAPSHOT_DAYS} days, "
    "and a private session's are never kept."
)

_OF_SESSION = """
    SELECT own.id, own.at, own.thread, own.state, extends, own.plan, earlier.plan,
        (SELECT step FROM snapshots WHERE step = own.parent)
    FROM steps AS own JOIN snapshots ON step = own.id
    LEFT JOIN steps AS earlier ON earlier.id = own.parent
    WHERE own.session = ? ORDER BY own.rowid
"""
_LATEST = """
    SELECT id FROM steps JOIN snapshots ON step = id
    WHERE thread = '' AND (:session IS NULL OR session = :session)
        AND (:project IS NULL OR project = :project)
    ORDER BY steps.rowid DESC LIMIT 1
"""
_SINCE_WHOLE = """
    WITH RECURSIVE line AS (
        SELECT parent, extends, body, 0 AS age FROM steps JOIN snapshots ON step = id WHERE id = ?
        UNION ALL
        SELECT steps.parent, snapshots.extends, snapshots.body, age + 1
        FROM line JOIN steps ON steps.id = line.parent JOIN snapshots ON step = steps.id
        WHERE line.extends
    )
    SELECT body FROM line ORDER BY age DESC
"""


@dataclass(frozen=True)
class SeenRequest:
    id: str
    at: float
    thread: str
    state: str
    extends: bool  # it only adds to the request before
    plan: str | None
    plan_before: str | None
    parent: str | None  # the request before, if that has a snapshot too


@dataclass(frozen=True)
class SeenPart:
    section: str
    role: str
    kind: str  # text, call, result, or the type of another block
    tokens: int
    altered: bool
    text: str
    subject: str = ""  # of a call and its result: the tool, with its file or command
    by_killick: bool = False  # a note or an injection, whatever role it is sent in


@dataclass(frozen=True)
class Snapshot:
    """A request, as it was forwarded."""

    session: str
    project: str
    at: float
    model: str
    reason: str | None  # why the last compaction happened
    history_tokens: int  # what the agent sent
    forwarded_tokens: int
    preamble_tokens: int  # `system` and `tools`, as they were forwarded
    parts: list[SeenPart]


def save_snapshot(
    database: Database, request: StoredRequest, parent: StoredRequest | None, outcome: Outcome
) -> None:
    conversation, plan = outcome.call.conversation, outcome.plan
    extends = (
        parent is not None
        and not outcome.compacted
        and database.first("SELECT 1 FROM snapshots WHERE step = ?", [parent.id]) is not None
    )
    start = parent.length if parent and extends else 0
    trims = trims_in(conversation, plan.standing)
    forwarded = pieces(conversation, plan, start)
    uses = conversation.tool_uses(start)
    calls = {at: use.call for use in uses for at in (use.call_at, use.result_at)}
    body = {
        "model": outcome.call.model,
        "reason": plan.epoch and plan.epoch.reason,
        "history_tokens": conversation.tokens,
        "forwarded_tokens": forwarded_tokens(conversation, plan) - sum(t.saved for t in trims),
        "preamble_tokens": conversation.preamble.tokens
        - sum(trim.saved for trim in trims if trim.in_preamble),
        "parts": _seen((_trimmed(piece, trims) for piece in forwarded), calls),
    }
    sql = "REPLACE INTO snapshots SELECT id, ?, ? FROM steps WHERE id = ?"
    database.query(sql, (extends, pack(body), request.id))


def latest_snapshot(
    database: Database, session: str | None = None, project: str | None = None
) -> Snapshot | None:
    """Of one session, or else of the latest, in one project or in any."""
    row = database.first(_LATEST, {"session": session, "project": project})
    if row is None:
        return None
    stored = stored_snapshot(database, row["id"])
    redactor = Redactor(database.path.parent, (part.text for part in stored.parts))
    shown = redactor.shown
    parts = [replace(p, text=shown(p.text), subject=shown(p.subject)) for p in stored.parts]
    return replace(stored, parts=parts)


def stored_snapshot(database: Database, request: str) -> Snapshot:
    """With its secrets: pass each text through a `Redactor` before anybody sees it."""
    row = database.first("SELECT session, project, at FROM steps WHERE id = ?", [request])
    bodies = [unpack(body) for (body,) in database.query(_SINCE_WHOLE, [request])]
    if row is None or not bodies:
        raise KillickError(f"that request is not on record. {WHY_NO_SNAPSHOT}")
    parts = [SeenPart(**part) for body in bodies for part in body["parts"]]
    return Snapshot(row["session"], row["project"], row["at"], **bodies[-1] | {"parts": parts})


def seen_requests(database: Database, session: str) -> list[SeenRequest]:
    """Those that have a snapshot, oldest first."""
    return [SeenRequest(*row) for row in database.query(_OF_SESSION, [session])]


def _trimmed(piece: Piece, trims: Iterable[Trim]) -> Piece:
    part = piece.part
    if not (isinstance(part, Text) and part.standing):
        return piece
    text = trimmed_text(part.text, trims)
    return (
        piece if text is part.text else replace(piece, part=replace(part, text=text), altered=True)
    )


def _seen(forwarded: Iterable[Piece], calls: Mapping[tuple[int, int], ToolCall]) -> list[SeenPart]:
    seen = []
    for piece in forwarded:
        part = piece.part
        kind = part.kind if isinstance(part, Opaque) else _KINDS[type(part)]
        section = "standing" if part.standing and piece.section == "tail" else piece.section
        # Redacting every tool result would cost more than all the rest of a call.
        text = redact(part.text) if isinstance(part, Text) and part.typed else part.text
        call = piece.source and calls.get(piece.source)
        about = _subject(call) if call else "", piece.source is None
        seen.append(SeenPart(section, piece.role, kind, part.tokens, piece.altered, text, *about))
    return seen


def _subject(call: ToolCall) -> str:
    """A whole line, since a secret that is cut short may not be recognised."""
    action = actions(call)[0]
    line = (action.path or action.detail).strip().partition("\n")[0]
    return f"{call.name} {line}" if line not in ("", call.name) else ""


_KINDS = {Text: "text", ToolCall: "call", ToolResult: "result"}
