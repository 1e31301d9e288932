"""Project knowledge on the wire: for prompts, for tool rounds, and what the hooks must hear."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from killick_core.model.call import Call, Ending, Outcome, Speaker
from killick_core.model.plan import Injection, Plan
from killick_core.settings import Settings
from killick_core.settings.live import LiveSettings
from memory.guards import briefing
from memory.guards.activity import Thread
from memory.knowledge.causes import EditLinker
from proxy.features import Feature
from proxy.features.lazy_search import LazySearch
from proxy.features.tool_rounds import ToolRounds
from proxy.stores import Stores

if TYPE_CHECKING:
    from proxy.features.project_recall import ProjectRecall


class Knowledge(Feature):
    def __init__(self, stores: Stores, settings: LiveSettings) -> None:
        self._stores, self._store = stores, stores.knowledge
        self._linker = EditLinker(stores.knowledge, stores.memories)
        self._rounds = ToolRounds(stores.knowledge, stores.memories)
        self._recall = LazySearch(settings, self._make)

    def start(self) -> None:
        self._recall.get()

    def inject(self, call: Call, plan: Plan) -> Sequence[Injection]:
        injections = self._rounds.injections(call, plan)
        if call.project and call.speaker is not Speaker.TOOL_ROUND:
            shown = plan.shown | Thread.of(self._store, call).read().delivered(plan.covers)
            shown |= {item for injection in injections for item in injection.items}
            injections += self._recall.get().injections(call, call.project, plan, shown)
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
        self._recall.stop()

    def _make(self, settings: Settings) -> "ProjectRecall":
        from proxy.features.project_recall import ProjectRecall

        return ProjectRecall(self._stores.home, settings, self._store, self._stores.memories)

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
