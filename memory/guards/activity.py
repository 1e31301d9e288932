"""What the hooks and the proxy share about one agent's work, from process to process.

It holds digests and ids, never a path or a command, and is dropped once a thread has gone quiet.
"""

import hashlib
import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from killick_core.model.tool_status import ToolStatus
from memory.guards.failures import Execution, Streaks, after
from memory.knowledge.store import KnowledgeStore

if TYPE_CHECKING:
    from killick_core.model.call import Call

STREAK_SECONDS = 600  # after this, whatever made a call fail may have been mended
TRACKED_READS = 200


@dataclass
class Activity:
    hooked: bool = False  # a hook briefs this agent, so the proxy need not
    covers: int = 0  # the `Plan.covers` of the epoch that these lists belong to
    injected: list[str] = field(default_factory=list)  # what the proxy has shown in it
    shown: list[str] = field(default_factory=list)  # what the model has met in it otherwise
    streaks: Streaks = field(default_factory=dict)
    failed_at: float = 0
    failed_in: str = ""  # the agent's id for the user's turn, if it gives one
    reads: dict[str, str] = field(default_factory=dict)

    def live_streaks(self, turn: str = "") -> Streaks:
        is_old = time.time() - self.failed_at > STREAK_SECONDS
        is_another_turn = turn and self.failed_in and turn != self.failed_in
        return {} if is_old or is_another_turn else self.streaks

    def note(self, attempts: Sequence[Execution], turn: str = "") -> None:
        self.streaks = after(self.live_streaks(turn), attempts)
        if attempts[-1].status is ToolStatus.FAILED:
            self.failed_at, self.failed_in = time.time(), turn

    def delivered(self, covers: int) -> frozenset[str]:
        """`shown`, or nothing if a compaction has begun a new epoch since."""
        return frozenset(self.shown if covers == self.covers else ())

    def show(self, items: Iterable[str]) -> None:
        self.shown = list(dict.fromkeys([*self.shown, *items]))

    def is_reread(self, what: str, version: str) -> bool:
        """Note a read, and say whether it repeats the last one of the same thing."""
        key = digest(what)
        before = self.reads.pop(key, None)
        self.reads[key] = version
        if len(self.reads) > TRACKED_READS:
            del self.reads[next(iter(self.reads))]
        return before == version


class Thread:
    """The main agent of a session, or one of its sub-agents."""

    def __init__(self, store: KnowledgeStore, project_id: str, session: str, name: str) -> None:
        self._store = store
        self._project_id = project_id
        self._key = (session, name)

    @classmethod
    def of(cls, store: KnowledgeStore, call: "Call") -> "Thread":
        owner = "" if call.private else call.project_id
        return cls(store, owner, call.session, call.thread)

    def read(self) -> Activity:
        return Activity(**json.loads(self._store.thread_state(*self._key)))

    @contextmanager
    def changing(self) -> Iterator[Activity]:
        """Hooks of parallel tool calls take turns here, so keep it brief."""
        with self._store.db.transaction():
            activity = self.read()
            before = json.dumps(vars(activity))
            yield activity
            if (state := json.dumps(vars(activity))) != before:
                self._store.save_thread_state(*self._key, self._project_id, state)


def companions_id(path: str) -> str:
    return f"companions:{digest(path)}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
