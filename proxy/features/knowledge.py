"""Project knowledge on the wire: for prompts, for tool rounds, and what the hooks must hear."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from killick_core.model.call import Call, Ending, Outcome, Speaker
from killick_core.model.plan import Injection, Plan
from killick_core.settings import Settings
from memory.guards import briefing
from memory.guards.activity import Thread
from memory.knowledge.causes import EditLinker
from memory.knowledge.store import KnowledgeStore
from memory.store.memories import MemoryStore
from proxy.features import Feature
from proxy.features.tool_rounds import ToolRounds

if TYPE_CHECKING:
    from proxy.features.project_recall import ProjectRecall


class Knowledge(Feature):
    def __init__(self, home: Path, settings: Settings) -> None:
        super().__init__(home, settings)
        self._store = KnowledgeStore(home, wait_seconds=1)
        self._memories = MemoryStore(home, wait_seconds=1)
        self._linker = EditLinker(self._store, self._memories)
        self._rounds = ToolRounds(self._store, self._memories)
        self._made: ProjectRecall | None = None
        self._making = threading.Lock()

    def start(self) -> None:
        self._recall()

    def inject(self, call: Call, plan: Plan) -> Sequence[Injection]:
        injections = self._rounds.injections(call, plan)
        if call.project and call.speaker is not Speaker.TOOL_ROUND:
            shown = plan.shown | Thread.of(self._store, call).read().delivered(plan.covers)
            shown |= {item for injection in injections for item in injection.items}
            injections += self._recall().injections(call, call.project, plan, shown)
        return injections

    def record(self, outcome: Outcome) -> None:
        call = outcome.call
        if call.speaker is Speaker.SIDE or outcome.ending is Ending.ANSWERED:
            return
        in_view: list[str] = []
        if call.project and not call.private and not call.speaker.is_side:
            in_view = self._linker.link(call, call.project, outcome.plan.shown)
        starts_over = outcome.compacted or call.speaker is Speaker.SELF_COMPACTION
        injected = outcome.plan.injections != outcome.before.injections
        if in_view or starts_over or injected or call.speaker is Speaker.HUMAN:
            self._tell_hooks(outcome, in_view, starts_over)

    def stop(self) -> None:
        if self._made:
            self._made.stop()

    def _recall(self) -> "ProjectRecall":
        with self._making:
            if self._made is None:
                from proxy.features.project_recall import ProjectRecall  # numpy is slow to import

                self._made = ProjectRecall(self.home, self.settings, self._store, self._memories)
            return self._made

    def _tell_hooks(self, outcome: Outcome, in_view: list[str], starts_over: bool) -> None:
        call, plan = outcome.call, outcome.plan
        thread = Thread.of(self._store, call)
        if call.private and not thread.read().hooked:
            return
        with thread.changing() as activity:
            if starts_over:
                activity.shown = []
            activity.show(map(briefing.decision_id, in_view))
            activity.covers = plan.covers
            activity.injected = [] if call.speaker.is_side else sorted(plan.shown)
            if call.speaker is Speaker.HUMAN:  # they may have mended what was failing
                activity.streaks = {}
