"""After a call: what its reply said is worked out once, and handed to all who record it."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from functools import partial

from killick_core.background import Worker, fail_open, spawn
from killick_core.local.database import DatabaseError
from killick_core.model.call import Ending, Outcome
from killick_core.model.standing import trimmed_tokens
from killick_core.model.tokens import encoding
from killick_core.model.usage import Usage
from killick_core.model.view import forwarded_tokens
from killick_core.settings.live import LiveSettings
from proxy.dialects.base import Reply
from proxy.dialects.replies import marks_of_reply, read_reply
from proxy.features import Feature
from proxy.http import encodings
from proxy.request import Outgoing
from proxy.standing.inventory import inventory_of
from proxy.store.requests import RequestState
from proxy.store.snapshots import save_snapshot
from proxy.stores import Stores
from receipts.bookkeeping import enter

MAX_REPLY_BYTES = 64 << 20
STOP_SECONDS = 5
LEDGER_WAIT_SECONDS = 1
MOST_UNENTERED = 500  # calls kept in memory while the ledger cannot be written
SCALE_RANGE = (0.8, 2.5)
MIN_TOKENS_FOR_SCALE = 2000


@dataclass
class Received:
    """What came back, as it was relayed."""

    ending: Ending = Ending.CANCELLED  # until something else is known
    status: int = 0
    encoding: str = ""
    body: bytearray = field(default_factory=bytearray)

    def add(self, chunk: bytes) -> None:
        if len(self.body) < MAX_REPLY_BYTES:
            self.body += chunk


class Recorder:
    def __init__(self, stores: Stores, settings: LiveSettings, features: Sequence[Feature]) -> None:
        self._stores = stores
        self._settings = settings
        self._features = features
        self._ledger = Worker("ledger")
        self._learning = Worker("learning")
        self._unentered = deque[Outcome](maxlen=MOST_UNENTERED)

    @property
    def pending(self) -> int:
        return self._ledger.pending + self._learning.pending

    def start(self) -> None:
        spawn("warm-up", self._warm_up)

    def record(self, outgoing: Outgoing, received: Received) -> Future[None]:
        """Done once the plan store and the ledger are written. The features hear after that."""
        return self._ledger.submit(partial(self._write, outgoing, received))

    async def wait_for(self, written: Future[None] | None) -> None:
        """Briefly, and not at all behind a backlog, as when the ledger is locked."""
        if written and self._ledger.pending <= 2:
            await asyncio.wait([asyncio.wrap_future(written)], timeout=LEDGER_WAIT_SECONDS)

    def stop(self) -> None:
        give_up = time.monotonic() + STOP_SECONDS
        self._ledger.submit(self._enter_in_order)
        wait([self._ledger.close()], STOP_SECONDS)
        for feature in self._features:
            self._learning.submit(feature.stop)
        wait([self._learning.close()], max(0, give_up - time.monotonic()))

    def _warm_up(self) -> None:
        for start in (encoding, self._trim_ledger, *(f.start for f in self._features)):
            with fail_open("warm-up"):
                start()

    def _trim_ledger(self) -> None:
        self._stores.trim_ledger(self._settings.read())

    def _write(self, outgoing: Outgoing, received: Received) -> None:
        reply = Reply()
        with fail_open("reading the reply", outgoing.incoming.incidents):
            reply = _read(outgoing, received)
        outcome = _outcome(outgoing, received, reply)
        if document := outgoing.incoming.document:
            with fail_open("standing context"):
                outcome = replace(outcome, inventory=inventory_of(document, outcome.call.agent))
        if stored := outgoing.stored:
            with fail_open("plan store"):
                marks, scale = " ".join(marks_of_reply(reply)), _token_scale(outcome)
                finished = replace(stored, state=_state(outcome), marks=marks, token_scale=scale)
                self._stores.plans.requests.finish(finished)
        self._unentered.append(outcome)
        with fail_open("ledger"):
            self._enter_in_order()
        self._learning.submit(partial(self._tell_features, outgoing, outcome))

    def _enter_in_order(self) -> None:
        """A call that a full or locked ledger cannot take is entered with a later one."""
        while self._unentered:
            outcome = self._unentered.popleft()
            try:
                enter(self._stores.ledger, outcome)
            except DatabaseError:
                self._unentered.appendleft(outcome)
                raise

    def _tell_features(self, outgoing: Outgoing, outcome: Outcome) -> None:
        for feature in self._features:
            with fail_open(type(feature).__name__.lower()):
                feature.record(outcome)
        if outgoing.stored and not outcome.call.private:
            parent = outgoing.incoming.position.parent
            save_snapshot(self._stores.plans.database, outgoing.stored, parent, outcome)


def _read(outgoing: Outgoing, received: Received) -> Reply:
    if outgoing.answer:
        return Reply([outgoing.answer], finished=True)
    body = encodings.decode(bytes(received.body), received.encoding, MAX_REPLY_BYTES)
    return read_reply(outgoing.incoming.dialect, body)


def _outcome(outgoing: Outgoing, received: Received, reply: Reply) -> Outcome:
    incoming, ending, status = outgoing.incoming, received.ending, received.status
    usage = incoming.dialect.usage(reply.counts) if reply.counts else None
    if outgoing.answer:
        ending, status, usage = Ending.ANSWERED, 200, Usage()
    elif reply.failed or status >= 300:
        ending = Ending.FAILED
    elif reply.finished and ending is Ending.CANCELLED:
        ending = Ending.OK  # agents hang up as soon as they have the last event
    elif ending is Ending.OK and reply.texts + reply.call_ids and not reply.finished:
        ending = Ending.FAILED  # the stream closed cleanly, but before the reply's end
    return Outcome(
        incoming.call,
        ending,
        status,
        usage,
        outgoing.plan,
        incoming.position.before.plan,
        outgoing.observed,
        outgoing.body is not None and outgoing.adds_markers,
        tuple(incoming.incidents),
        "".join(reply.texts),
        outgoing.planning_seconds,
        reply.served,
        calls_tools=bool(reply.call_ids),
    )


def _state(outcome: Outcome) -> RequestState:
    if not 200 <= outcome.status < 300:
        return RequestState.REFUSED
    return (
        RequestState.REPLIED if outcome.ending in (Ending.OK, Ending.ANSWERED) else RequestState.CUT
    )


def _token_scale(outcome: Outcome) -> float:
    conversation, plan = outcome.call.conversation, outcome.plan
    ours = forwarded_tokens(conversation, plan) - trimmed_tokens(conversation, plan.standing)
    usage = outcome.usage
    if not usage or not usage.input or outcome.served or ours < MIN_TOKENS_FOR_SCALE:
        return outcome.call.token_scale
    low, high = SCALE_RANGE
    return min(high, max(low, usage.input / ours))
