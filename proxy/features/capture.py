"""Past exchanges, cited in a human turn, and what capture must know of sessions on the wire."""

from collections.abc import Sequence
from contextlib import suppress

from killick_core.agents import agent_named
from killick_core.local.database import DatabaseError
from killick_core.model.call import Call, Outcome, Speaker
from killick_core.model.conversation import Conversation, Role, Text
from killick_core.model.plan import Injection, Plan
from memory.capture.citations import Citation, relevant_exchange
from memory.capture.store import CaptureStore
from proxy.features import Feature
from proxy.stores import Stores

MOST_IN_AN_EPOCH = 3
LOCK_WAIT_SECONDS = 0.02


class Capture(Feature):
    def __init__(self, stores: Stores) -> None:
        self._store = stores.capture
        self._private: set[str] = set()

    def inject(self, call: Call, plan: Plan) -> Sequence[Injection]:
        if call.private and call.session not in self._private:
            # Now, as the prompt is already on disk. If an ingest has the lock, `record` will.
            with suppress(DatabaseError), self._store.database.waiting(LOCK_WAIT_SECONDS):
                self._keep_private(call)
        position = call.conversation.latest_prompt
        if call.speaker is not Speaker.HUMAN or position is None or not call.project:
            return ()
        is_wanted = call.settings.capture.cite and call.settings.retrieval.enabled
        cited = sum(item.startswith("exchange:") for item in plan.shown)
        if not is_wanted or cited >= MOST_IN_AN_EPOCH or not self._store.exists:
            return ()
        said = _said_before(call.conversation)
        found = relevant_exchange(self._store, call.prompt, call.project.id, call.session, said)
        if not found or found.id in plan.shown or _is_among(said, found):
            return ()
        return [Injection(position, "exchange", found.text, (found.id,))]

    def record(self, outcome: Outcome) -> None:
        self._keep_private(outcome.call)
        if outcome.call.speaker is Speaker.HUMAN:
            _note_sighting(outcome.call, self._store)

    def _keep_private(self, call: Call) -> None:
        """Store only a digest of a private session, so that capture skips its transcript."""
        if call.private and call.session not in self._private:
            self._store.refuse(call.session)
            _note_sighting(call, self._store)
            self._private.add(call.session)


def _note_sighting(call: Call, store: CaptureStore) -> None:
    if agent_named(call.agent).sends_no_session:
        opening = next((m.typed for m in call.conversation.messages if m.typed), "")
        store.note_sighting(opening, call.session, call.at)


def _said_before(conversation: Conversation) -> list[str]:
    """The prompts and replies up to the last reply."""
    texts = (
        part.text if message.role is Role.ASSISTANT else part.typed
        for message in conversation.messages[: conversation.newest]
        for part in message.parts
        if isinstance(part, Text)
    )
    return list(filter(None, texts))


def _is_among(said: Sequence[str], exchange: Citation) -> bool:
    """A fork or a resume goes on under a new id, with the old session's replies."""
    sample = " ".join(exchange.turns[1].strip("… ").split()[:12])
    return any(sample in " ".join(text.split()) for text in said)
