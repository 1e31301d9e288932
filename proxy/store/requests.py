"""Stored requests, and finding the request that a history continues."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum

from cachetools import LRUCache

from killick_core.local.database import Database
from killick_core.model.conversation import Conversation, Role
from proxy.dialects.replies import marks_of_message

BATCH = 400


class RequestState(StrEnum):
    SENT = "sent"  # and stays so if Killick was killed before the reply ended
    CUT = "cut"  # part of a reply may have reached the agent
    REPLIED = "replied"
    REFUSED = "refused"


@dataclass(frozen=True)
class StoredRequest:
    id: str
    parent: str | None
    project: str
    history: bytes
    length: int
    session: str
    named: bool
    thread: str
    private: bool
    at: float
    plan: str | None
    observed: str | None
    carried: float
    token_scale: float
    state: str = RequestState.SENT
    marks: str = ""  # of the reply, separated by spaces

    def is_of(self, session: str | None) -> bool:
        """Whether a request that names this session, or none, could be from the same agent."""
        return self.session == session if session else not self.named


_COLUMNS = ", ".join(field.name for field in fields(StoredRequest))
Lookup = Callable[[Sequence[bytes]], list[StoredRequest]]


class Requests:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._recent = deque[StoredRequest](maxlen=512)  # for when the database cannot be read
        self._held = LRUCache[str, StoredRequest](64)  # repairs that could not be written
        self._lock = threading.Lock()

    def stored(self, histories: Sequence[bytes]) -> list[StoredRequest]:
        """The requests that had one of these histories, newest first."""
        places = ", ".join("?" * len(histories))
        sql = f"SELECT {_COLUMNS} FROM steps WHERE history IN ({places}) ORDER BY rowid DESC"
        found = [StoredRequest(*row) for row in self._database.query(sql, histories)]
        with self._lock:
            held = [request for request in self._held.values() if request.history in histories]
            return held + [request for request in found if request.id not in self._held]

    def has_session(self, session: str) -> bool:
        return self._database.first("SELECT 1 FROM steps WHERE session = ?", [session]) is not None

    def remembered(self, histories: Sequence[bytes]) -> list[StoredRequest]:
        with self._lock:
            return [request for request in reversed(self._recent) if request.history in histories]

    def save(self, request: StoredRequest) -> None:
        row = (*vars(request).values(), time.time())
        places = ", ".join("?" * len(row))
        self._database.query(f"REPLACE INTO steps ({_COLUMNS}, stored_at) VALUES ({places})", row)
        with self._lock:
            self._held.pop(request.id, None)

    def hold(self, request: StoredRequest) -> None:
        with self._lock:
            self._held[request.id] = request

    def finish(self, request: StoredRequest) -> None:
        with self._lock:
            self._recent.append(request)
            if request.id in self._held:
                self._held[request.id] = request
                return
        changes = "state = :state, marks = :marks, token_scale = :token_scale, plan = :plan"
        self._database.query(f"UPDATE steps SET {changes} WHERE id = :id", vars(request))


def find_parent(
    lookup: Lookup, conversation: Conversation, project: str, session: str | None
) -> StoredRequest | None:
    """The latest request in this history that has a reply after it."""
    for lengths in _batches(conversation):
        found = lookup([conversation.chain[length - 1] for length in lengths])
        found = [r for r in found if r.project == project and r.state != RequestState.REFUSED]
        for length in sorted({request.length for request in found}, reverse=True):
            candidates = [request for request in found if request.length == length]
            reply = marks_of_message(conversation.messages[length])
            if parent := _producer(candidates, reply, session):
                return parent
    return None


def _producer(
    candidates: list[StoredRequest], reply: frozenset[str], session: str | None
) -> StoredRequest | None:
    """Two conversations can open with the same words, so the reply says whose plan this is."""

    def evidence(request: StoredRequest) -> tuple[int, bool, bool]:
        shared = len(reply.intersection(request.marks.split()))
        return shared, request.is_of(session), request.state != RequestState.REPLIED

    best = max(candidates, key=evidence)  # the newest among equals
    return best if any(evidence(best)) else None


def _batches(conversation: Conversation) -> Iterator[list[int]]:
    """The lengths that the history had before each reply. The latest is nearly always the one."""
    messages = conversation.messages
    lengths = [at for at in range(len(messages) - 1, 0, -1) if messages[at].role is Role.ASSISTANT]
    if lengths:
        yield lengths[:1]
    for start in range(1, len(lengths), BATCH):
        yield lengths[start : start + BATCH]
