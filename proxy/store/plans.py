"""Plans, stored as chains of edits so that an injection does not store its epoch again."""

import secrets
import threading
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from cachetools import LRUCache

from killick_core.local.database import Database, DatabaseError
from killick_core.model.plan import Plan
from proxy.store.packing import pack_plan, unpack_plan

_EDITS_OF_PLAN = """
    WITH RECURSIVE line AS (
        SELECT *, 0 AS age FROM edits WHERE id = ?
        UNION ALL
        SELECT edits.*, age + 1 FROM edits JOIN line ON edits.id = line.parent WHERE line.extends
    )
    SELECT body FROM line ORDER BY age DESC
"""
_IS_ARCHIVED = "SELECT 1 FROM originals WHERE reference = ?"


@dataclass(frozen=True)
class StoredPlan:
    id: str | None = None  # None for the empty plan
    plan: Plan = Plan()  # noqa: RUF009 (it is frozen)


@dataclass(frozen=True)
class HeldPlan(StoredPlan):
    """One that is only in memory, with what it takes to store it once the disk allows."""

    base: str | None = None  # the last plan before it that is on disk
    originals: Mapping[str, str] = field(default_factory=dict)


class Plans:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._recent = LRUCache[str, StoredPlan](64)
        self._held = LRUCache[str, StoredPlan](64)
        self._lock = threading.Lock()

    def load(self, plan_id: str | None) -> StoredPlan:
        if plan_id is None:
            return StoredPlan()
        with self._lock:
            known = self._recent.get(plan_id) or self._held.get(plan_id)
        if known:
            return known
        edits = [
            unpack_plan(row["body"]) for row in self._database.query(_EDITS_OF_PLAN, [plan_id])
        ]
        if not edits:
            raise DatabaseError(f"{self._database.path} has lost the plan {plan_id}")
        added = (injection for edit in edits[1:] for injection in edit.injections)
        return self._remember(StoredPlan(plan_id, edits[0].injecting(*added)))

    def save(self, plan: Plan, before: StoredPlan, originals: Mapping[str, str]) -> StoredPlan:
        old = before.plan
        if isinstance(before, HeldPlan):
            parent, originals, extends = before.base, {**before.originals, **originals}, False
        else:
            parent, extends = before.id, _only_adds_injections(plan, old)
        if extends and len(plan.injections) == len(old.injections):
            return before
        extends = extends and parent is not None
        edit = Plan(injections=plan.injections[len(old.injections) :]) if extends else plan
        plan_id = secrets.token_hex(8)
        with self._database.transaction() as connection:
            row = (plan_id, parent, extends, pack_plan(edit))
            connection.execute("INSERT INTO edits VALUES (?, ?, ?, ?)", row)
            for reference, text in originals.items():
                connection.execute("INSERT INTO mentions VALUES (?, ?)", (plan_id, reference))
                if not connection.execute(_IS_ARCHIVED, [reference]).fetchone():
                    content = zlib.compress(text.encode(), 1)
                    connection.execute("INSERT INTO originals VALUES (?, ?)", (reference, content))
        return self._remember(StoredPlan(plan_id, plan))

    def hold(self, plan: Plan, before: StoredPlan, originals: Mapping[str, str]) -> StoredPlan:
        plan_id, base = secrets.token_hex(8), before.id
        if isinstance(before, HeldPlan):
            base, originals = before.base, {**before.originals, **originals}
        with self._lock:
            held = self._held[plan_id] = HeldPlan(plan_id, plan, base, originals)
        return held

    def _remember(self, stored: StoredPlan) -> StoredPlan:
        with self._lock:
            self._recent[stored.id or ""] = stored
        return stored


def _only_adds_injections(plan: Plan, old: Plan) -> bool:
    is_same = plan.epoch is old.epoch and replace(plan, injections=old.injections) == old
    return is_same and plan.injections[: len(old.injections)] == old.injections
