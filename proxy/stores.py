"""A home's stores, each opened once, and what is done to them all: `forget` and `trim`."""

import time
from collections.abc import Sequence
from pathlib import Path

from killick_core.errors import KillickError
from killick_core.local.database import empty_journal
from killick_core.settings import Settings
from memory.brief.store import BriefStore
from memory.capture.store import CaptureStore
from memory.knowledge.store import KnowledgeStore
from memory.store import prompts
from memory.store.memories import MemoryStore
from proxy.store.compaction import CompactionStore
from proxy.store.plan_store import PlanStore
from receipts.ledger import DAY, Ledger

UNFINISHED = "not everything is erased yet. Run this again."

Store = (
    MemoryStore | PlanStore | CompactionStore | KnowledgeStore | Ledger | CaptureStore | BriefStore
)


class Stores:
    """Nothing touches the disk until a store's first query."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.plans = PlanStore(home)
        self.compaction = CompactionStore(home)
        self.knowledge = KnowledgeStore(home)
        self.memories = MemoryStore(home)
        self.capture = CaptureStore(home)
        self.briefs = BriefStore(self.capture)
        self.ledger = Ledger(home)

    def forget(self, kind: str, ids: Sequence[str]) -> list[str]:
        """Erase each session or project from every store that works. Returns what was held."""
        stores: dict[str, Store] = {
            "memories": self.memories,
            "plans and archived originals": self.plans,
            "anchors and summaries": self.compaction,
            "documents and links": self.knowledge,
            "receipts": self.ledger,
            "captured messages": self.capture,
            "hand-offs and pitfalls": self.briefs,
        }
        held, failures = [], []
        for content, store in stores.items():
            erase = store.forget_project if kind == "project" else store.forget_session
            try:
                if sum(map(erase, ids)):
                    held.append(content)
            except KillickError as error:
                failures.append(str(error))
        for path in sorted(self.home.glob("*.db")):
            try:
                empty_journal(path)
            except KillickError as error:
                failures.append(str(error))
        if failures:
            raise KillickError("\n".join([UNFINISHED, *failures]))
        return held

    def trim(self, settings: Settings, days: int | None = None) -> int:
        """Drop what is past its time. Returns how many idle sessions lost their plans."""
        days = days or settings.retention.days
        sessions = self.plans.trim(days)
        self.compaction.trim(before=time.time() - days * DAY)
        prompts.trim(self.memories, time.time())
        self.trim_ledger(settings)
        return sessions

    def trim_ledger(self, settings: Settings) -> None:
        self.ledger.trim(before=time.time() - settings.receipts.detail_days * DAY)

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.home.glob("*.db*"))

    def close(self) -> None:
        """Close this thread's connections to the stores that `trim` opens."""
        for store in (self.plans, self.compaction, self.memories, self.ledger):
            store.database.close()
