"""Compaction on the wire: gives the pure planner its prices, memories and summaries."""

import threading
from dataclasses import replace
from functools import partial

from cachetools import LRUCache

from compaction.context import Context, Recollection
from compaction.planner import Planned, plan_call
from compaction.restore.carry_over import lasting_anchors, may_add_rule, own_summary
from killick_core.local.database import DatabaseError
from killick_core.model.call import Call, Outcome, Speaker
from killick_core.model.plan import Plan
from killick_core.model.standing import trimmed_tokens
from killick_core.model.usage import Terms
from killick_core.model.view import forwarded_tokens
from killick_core.redact import redact, secrets_in, without
from proxy.features import Feature, Situation
from proxy.features.summariser import Summariser
from proxy.stores import Stores
from receipts.prices import terms_for

DECISION_KINDS = ("decision", "preference", "instruction", "note")
MOST_DECISIONS = 500
SIZEABLE_HISTORY = 4000  # tokens: any provider that caches at all caches this much
UNCACHED_CALLS = 3  # in a row at full price, after which no cache is counted on


class Compactor(Feature):
    def __init__(self, stores: Stores) -> None:
        self._memories, self._store = stores.memories, stores.compaction
        self._summariser = Summariser(stores)
        self._cache_misses = _CacheMisses()

    def compact(self, call: Call, plan: Plan, situation: Situation) -> Planned:
        """The plan to go on with."""
        if call.settings.compaction.mode == "off":
            return Planned(plan)
        return plan_call(self._context(call, situation), plan)

    def record(self, outcome: Outcome) -> None:
        call = outcome.call
        self._cache_misses.note(outcome)
        if call.settings.compaction.mode in ("off", "observe") or call.private or call.partial:
            return
        if outcome.compacted and (epoch := outcome.plan.epoch):
            self._store.save_contents(call, own_summary(call.conversation), epoch.contents)
        # The agent's own compaction may come in a form that hides the history, or not through us.
        if call.speaker is Speaker.SELF_COMPACTION and call.conversation.newest:
            self._save_anchors(call, remarks=True)
        elif call.speaker is Speaker.HUMAN and may_add_rule(call.conversation):
            self._save_anchors(call, remarks=False)
        if not call.speaker.is_side and Summariser.is_enabled(call.settings):
            self._summariser.notice(call)

    def stop(self) -> None:
        self._summariser.stop()

    def _save_anchors(self, call: Call, *, remarks: bool) -> None:
        context = self._context(call, Situation())
        typed = [message.typed for message in call.conversation.messages if message.typed]
        sources = [*context.recollection.inherited, *typed]
        sentences = _without_secrets(lasting_anchors(context, remarks=remarks), sources)
        if sentences and sentences != self._store.anchors(call):
            self._store.save_anchors(call, sentences)

    def _context(self, call: Call, situation: Situation) -> Context:
        summary_of = partial(self._summariser.summary_of, call.settings)
        summary = own_summary(call.conversation)
        return Context(
            call.conversation,
            call.settings,
            self._terms(call, situation),
            call.token_scale,
            situation.idle_seconds,
            situation.carried,
            situation.too_long,
            situation.one_off,
            Recollection(
                decisions=partial(self._decisions, call),
                inherited=self._store.anchors(call) if summary else (),
                earlier_contents=partial(self._store.contents_before, call, summary),
                summary_of=summary_of if Summariser.is_enabled(call.settings) else None,
            ),
            now=call.at,
        )

    def _terms(self, call: Call, situation: Situation) -> Terms:
        terms = terms_for(call.billing, call.model, call.settings)
        if self._cache_misses.in_a_row(call) >= UNCACHED_CALLS:
            terms = replace(terms, read=1, write=1, write_1h=1)
        return replace(terms, window=situation.window) if situation.window else terms

    def _decisions(self, call: Call) -> list[str]:
        project = call.project.id if call.project else None
        try:
            memories = self._memories.memories(project, kinds=DECISION_KINDS, limit=MOST_DECISIONS)
        except DatabaseError:
            return []  # recall reports it, and anchors are found without memory too
        return [memory.text for memory in memories]


def _without_secrets(sentences: list[str], sources: list[str]) -> list[str]:
    """A secret's label may be in another sentence, and so may the rest of the secret.

    So a sentence stays only if it reads as it does in its source, redacted whole.
    """
    secrets = {secret for source in sources for secret in secrets_in(source)}
    whole = without(secrets, "\n".join(map(redact, sources)))
    hidden = (redact(without(secrets, sentence)) for sentence in sentences)
    return [sentence for sentence in hidden if sentence in whole]


class _CacheMisses:
    """Counts the calls on which a conversation's whole history was billed at the full price.

    No price list says that a local server has no cache, or that a client marks only `system`.
    """

    def __init__(self) -> None:
        self._counts = LRUCache[tuple[str, str, str], int](1024)
        self._lock = threading.Lock()

    def in_a_row(self, call: Call) -> int:
        with self._lock:
            return self._counts.get((call.session, call.thread, call.model), 0)

    def note(self, outcome: Outcome) -> None:
        call, usage = outcome.call, outcome.usage
        if usage is None or outcome.compacted or call.speaker.is_side:
            return
        seen = forwarded_tokens(call.conversation, outcome.plan) - call.conversation.preamble.tokens
        seen -= sum(m.tokens for m in call.conversation.messages[call.conversation.newest - 1 :])
        if seen >= SIZEABLE_HISTORY:
            cached = (usage.input - usage.fresh) / call.token_scale
            cached += trimmed_tokens(call.conversation, outcome.plan.standing)
            missed = cached < call.conversation.preamble.tokens + seen / 2
            count = self.in_a_row(call) + 1 if missed else 0
            with self._lock:
                self._counts[call.session, call.thread, call.model] = count
