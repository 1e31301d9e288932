"""Memory on the wire: recall into each prompt, and learn from it afterwards."""

from typing import TYPE_CHECKING

from killick_core.model.call import Call, Outcome, Speaker
from killick_core.model.plan import Injection, Plan
from killick_core.model.usage import Usage
from killick_core.settings import Settings
from killick_core.settings.live import LiveSettings
from memory.recall.banners import SAY_NOTHING, may_say_nothing
from memory.recall.shown import RECALL
from proxy.features import Feature
from proxy.features.lazy_search import LazySearch
from proxy.stores import Stores

if TYPE_CHECKING:
    from memory.recall.ranking import Searcher
    from memory.turns import Turns


class Recall(Feature):
    def __init__(self, stores: Stores, settings: LiveSettings) -> None:
        self._stores, self._settings = stores, settings
        self._turns = LazySearch(settings, self._make)

    def embeddings_state(self) -> str:
        if not self._settings.current.embeddings.enabled:
            return "off"
        return self._turns.made.searcher.embedder.state if self._turns.made else "loading"

    def searcher(self) -> "Searcher":
        return self._turns.get().searcher

    def start(self) -> None:
        self._turns.get().start()

    def answer(self, call: Call) -> str | None:
        retrieval = call.settings.retrieval
        if retrieval.enabled and retrieval.short_circuit.enabled and call.speaker is Speaker.HUMAN:
            return self._turns.get().answer(call)
        return None

    def inject(self, call: Call, plan: Plan) -> list[Injection]:
        if _is_heard(call):
            self._turns.get().listener.witness(call)
        if call.settings.retrieval.enabled and call.speaker in (Speaker.HUMAN, Speaker.SUBAGENT):
            return self._turns.get().recall(call, plan)
        return []

    def holds_nothing(self, call: Call) -> bool:
        return self._turns.get().holds_nothing(call)

    def record(self, outcome: Outcome) -> None:
        if _is_heard(outcome.call):
            self._turns.get().listener.take_in(outcome.call)

    def stop(self) -> None:
        self._turns.stop()

    def _make(self, settings: Settings) -> "Turns":
        from memory.recall.ranking import Searcher
        from memory.turns import Turns

        searcher = Searcher(self._stores.home, settings, self._stores.memories)
        return Turns(searcher, self._note_model_call)

    def _note_model_call(self, call: Call, usage: Usage) -> None:
        ledger = self._stores.ledger
        ledger.note_side_model(call.settings, "memory", usage, call.session, call.project_id)


def _is_heard(call: Call) -> bool:
    return call.speaker is Speaker.HUMAN and not call.private


class EmptyBanner(Feature):
    """It comes last, because it must know that no other feature brought anything back."""

    def __init__(self, recall: Recall) -> None:
        self._recall = recall

    def inject(self, call: Call, plan: Plan) -> list[Injection]:
        at = call.conversation.latest_prompt
        if at is None or not may_say_nothing(call, plan) or not self._recall.holds_nothing(call):
            return []
        return [Injection(at, RECALL, SAY_NOTHING)]
