"""Retention: what is stored does not grow for ever."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from killick_core.local.database import DatabaseError
from killick_core.settings import Settings
from proxy.features.compaction_store import CompactionStore
from proxy.store.retention import DAY, PlanRetention
from proxy.store.schema import open_database
from receipts.ledger import Ledger


@dataclass(frozen=True)
class Collected:
    sessions: int
    freed_bytes: int


def collect_garbage(
    home: Path, settings: Settings, days: int | None = None, *, shrink: bool = False
) -> Collected:
    """`shrink` rewrites plans.db, which blocks its writers. Otherwise freed pages are reused."""
    size = _size(home)
    days = days or settings.retention.days
    sessions = PlanRetention(home).collect(days, time.time())
    CompactionStore(home).trim(before=time.time() - days * DAY)
    ledger = Ledger(home)
    ledger.trim(before=time.time() - settings.receipts.detail_days * DAY)
    ledger.close()
    if shrink and sessions:
        database = open_database(home)
        with suppress(DatabaseError):  # it needs room for a copy, and the disk may be full
            database.query("VACUUM")
            database.query("PRAGMA wal_checkpoint(TRUNCATE)")
        database.close()
    return Collected(sessions, max(0, size - _size(home)))


def _size(home: Path) -> int:
    return sum(path.stat().st_size for path in home.glob("*.db*"))
