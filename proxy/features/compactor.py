"""Compaction on the wire: gives the pure planner its prices, memories and summaries."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from compaction.carry_over import has_own_summary, lasting_anchors
from compaction.context import Context, Recollection
from compaction.planner import plan_call
from killick.call import Call, Outcome, Speaker
from killick.database import DatabaseError
from killick.plan import Plan
from killick.settings import Settings
from memory.store import MemoryStore
from proxy.features import Decision, Feature, Situation
from proxy.features.compaction_store import CompactionStore
from proxy.features.summariser import Summariser
from receipts.prices import terms_for

LOCK_WAIT_SECONDS = 0.5
DECISION_KINDS = ("decision", "preference", "instruction", "note")
MOST_DECISIONS = 500
DAY = 86_400


class Compactor(Feature):
    def __init__(self, home: Path, settings: Settings) -> None:
        super().__init__(home, settings)
        self._memories = MemoryStore(home, wait_seconds=LOCK_WAIT_SECONDS)
        self._store = CompactionStore(home, LOCK_WAIT_SECONDS)
        self._summariser = Summariser(home, self._store)

    def start(self) -> None:
        self._store.trim(before=time.time() - self.settings.retention.days * DAY)

    def compact(self, call: Call, plan: Plan, situation: Situation) -> Decision:
        """The plan to go on with."""
        if call.settings.compaction.mode == "off":
            return Decision(plan)
        planned = plan_call(self._context(call, situation), plan)
        return Decision(planned.plan, planned.carried, planned.originals)

    def record(self, outcome: Outcome) -> None:
        call = outcome.call
        if call.settings.compaction.mode in ("off", "observe") or call.private or call.partial:
            return
        if call.speaker is Speaker.SELF_COMPACTION:
            self._store.save_anchors(call, lasting_anchors(self._context(call, Situation())))
        elif not call.speaker.is_side and Summariser.is_enabled(call.settings):
            self._summariser.notice(call)

    def stop(self) -> None:
        self._summariser.stop()

    def _context(self, call: Call, situation: Situation) -> Context:
        terms = terms_for(call.provider, call.model, call.settings)
        summary_of = partial(self._summariser.summary_of, call.settings)
        return Context(
            call.conversation,
            call.settings,
            replace(terms, window=situation.window) if situation.window else terms,
            call.token_scale,
            situation.idle_seconds,
            situation.carried,
            situation.too_long,
            Recollection(
                decisions=partial(self._decisions, call),
                inherited=self._store.anchors(call) if has_own_summary(call.conversation) else (),
                summary_of=summary_of if Summariser.is_enabled(call.settings) else None,
            ),
        )

    def _decisions(self, call: Call) -> list[str]:
        project = call.project.id if call.project else None
        try:
            memories = self._memories.memories(project, kinds=DECISION_KINDS, limit=MOST_DECISIONS)
        except DatabaseError:
            return []  # recall reports it, and anchors are found without memory too
        return [memory.text for memory in memories]
