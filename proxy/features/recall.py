"""Memory on the wire: recall into each prompt, and learn from it afterwards."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from killick_core.model.call import Call, Outcome, Speaker
from killick_core.model.plan import Injection, Plan
from killick_core.model.usage import Usage
from killick_core.settings import Settings
from proxy.features import Feature
from receipts.ledger import Ledger

if TYPE_CHECKING:
    from memory.turns import Turns


class Recall(Feature):
    def __init__(self, home: Path, settings: Settings) -> None:
        super().__init__(home, settings)
        self._made: Turns | None = None
        self._making = threading.Lock()

    def embeddings_state(self) -> str:
        if self._made:
            return self._made.searcher.embedder.state
        return "loading" if self.settings.embeddings.enabled else "off"

    def start(self) -> None:
        self._turns().start()

    def answer(self, call: Call) -> str | None:
        retrieval = call.settings.retrieval
        if retrieval.enabled and retrieval.short_circuit.enabled and call.speaker is Speaker.HUMAN:
            return self._turns().answer(call)
        return None

    def inject(self, call: Call, plan: Plan) -> list[Injection]:
        if call.settings.retrieval.enabled and call.speaker in (Speaker.HUMAN, Speaker.SUBAGENT):
            return self._turns().recall(call, plan)
        return []

    def record(self, outcome: Outcome) -> None:
        if outcome.call.speaker is Speaker.HUMAN and not outcome.call.private:
            self._turns().take_in(outcome.call)

    def stop(self) -> None:
        if self._made:
            self._made.stop()

    def _turns(self) -> "Turns":
        with self._making:
            if self._made is None:
                from memory.turns import Turns  # numpy would delay the proxy's start

                self._made = Turns(self.home, self.settings, self._note_model_call)
            return self._made

    def _note_model_call(self, call: Call, usage: Usage) -> None:
        project = call.project_id
        Ledger(self.home).note_side_model(call.settings, "memory", usage, call.session, project)
