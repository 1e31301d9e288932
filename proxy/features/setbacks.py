"""Edits on which a provider fails without refusing them: with a 500, or an error in its stream.

Such a failure is relayed, since it is usually the provider's own, and the agent tries again. If
it keeps failing, the call goes with the last accepted plan, which loses no cache. A kind of edit
is stopped only once it has failed in several turns, which one outage cannot bring about.
"""

import threading
from collections import Counter
from dataclasses import dataclass, field

from cachetools import LRUCache

from killick_core.model.call import Ending, Incident, Outcome
from proxy.features import Feature
from proxy.request import Outgoing

WITHHOLD_AFTER = 2  # failures of a kind of edit; the SDKs try three times
STOP_AFTER = 4
WITHHELD = "the provider kept failing, so the request was sent with no new edit"


@dataclass(frozen=True)
class _Record:
    failures: Counter[str] = field(default_factory=Counter)  # by kind, since it was last accepted
    is_failing: bool = False


class Setbacks(Feature):
    def __init__(self) -> None:
        self._records = LRUCache[tuple[str, str], _Record](1024)  # by session and thread
        self._lock = threading.Lock()

    def heeded(self, outgoing: Outgoing) -> Outgoing:
        incoming = outgoing.incoming
        with self._lock:
            record = self._records.get((incoming.call.session, incoming.call.thread))
        if not record or not record.is_failing:
            return outgoing
        accepted = incoming.position.before.plan
        counts = {kind: record.failures[kind] for kind in outgoing.plan.edits_since(accepted)}
        if max(counts.values(), default=0) < WITHHOLD_AFTER:
            return outgoing
        incoming.incidents.append(Incident("repair", WITHHELD))
        return outgoing.with_plan(accepted.stopping(k for k in counts if counts[k] >= STOP_AFTER))

    def record(self, outcome: Outcome) -> None:
        call, is_silent = outcome.call, not (outcome.reply or outcome.calls_tools)
        has_failed = outcome.ending is Ending.FAILED and outcome.status in (200, 500) and is_silent
        if call.speaker.is_side or not (has_failed or outcome.ending is Ending.OK):
            return
        key, new = (call.session, call.thread), outcome.plan.edits_since(outcome.before)
        with self._lock:
            failures = self._records.pop(key, _Record()).failures
            if has_failed:
                self._records[key] = _Record(failures + Counter(new), is_failing=True)
            elif left := {kind: count for kind, count in failures.items() if kind not in new}:
                self._records[key] = _Record(Counter(left))
