"""After a call: what its reply said is worked out once, and handed to all who record it."""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from killick_core.background import Worker, fail_open, spawn
from killick_core.local.database import Database
from killick_core.model.call import Ending, Outcome
from killick_core.model.tokens import encoding
from killick_core.model.usage import Usage
from killick_core.model.view import forwarded_tokens
from proxy.dialects.base import Reply
from proxy.dialects.replies import marks_of_reply, read_reply
from proxy.features import Feature
from proxy.flight import Flight
from proxy.http import encodings
from proxy.store.snapshots import save_snapshot
from proxy.store.steps import State, Steps

MAX_REPLY_BYTES = 64 << 20
STOP_SECONDS = 5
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
    def __init__(
        self, database: Database, steps: Steps, accounting: Feature, features: Sequence[Feature]
    ) -> None:
        self._database = database
        self._steps = steps
        self._accounting = accounting
        self._features = features
        self._books = Worker("ledger")
        self._learning = Worker("learning")

    @property
    def pending(self) -> int:
        return self._books.pending + self._learning.pending

    @property
    def is_keeping_up(self) -> bool:
        """If not, as when the ledger is locked, no reply should wait for its entry."""
        return self._books.pending < 2

    def start(self) -> None:
        spawn("warm-up", self._warm_up)

    def record(self, flight: Flight, received: Received) -> Future[None]:
        """Done once the step and the ledger are written. The features hear of it after that."""
        return self._books.submit(partial(self._keep_books, flight, received))

    def stop(self) -> None:
        give_up = time.monotonic() + STOP_SECONDS
        for lane, features in (self._books, [self._accounting]), (self._learning, self._features):
            last = [lane.submit(feature.stop) for feature in features][-1]
            lane.close()
            with suppress(TimeoutError):
                last.result(max(0, give_up - time.monotonic()))

    def _warm_up(self) -> None:
        for start in (encoding, self._accounting.start, *(f.start for f in self._features)):
            with fail_open("warm-up"):
                start()

    def _keep_books(self, flight: Flight, received: Received) -> None:
        reply = Reply()
        with fail_open("reading the reply", flight.incidents):
            reply = _read(flight, received)
        outcome = _outcome(flight, received, reply)
        with fail_open("plan store"):
            self._finish_step(flight, outcome, reply)
        with fail_open("ledger"):
            self._accounting.record(outcome)
        self._learning.submit(partial(self._tell_features, flight, outcome))

    def _finish_step(self, flight: Flight, outcome: Outcome, reply: Reply) -> None:
        if flight.step is None:
            return
        state = State.REPLIED if outcome.ending in (Ending.OK, Ending.ANSWERED) else State.CUT
        finished = replace(
            flight.step,
            state=state if 200 <= outcome.status < 300 else State.REFUSED,
            marks=" ".join(marks_of_reply(reply)),
            token_scale=_token_scale(outcome),
        )
        self._steps.finish(finished)

    def _tell_features(self, flight: Flight, outcome: Outcome) -> None:
        for feature in self._features:
            with fail_open(type(feature).__name__.lower()):
                feature.record(outcome)
        if flight.step and not outcome.call.private:
            save_snapshot(self._database, flight.step, flight.parent, outcome)


def _read(flight: Flight, received: Received) -> Reply:
    if flight.answer:
        return Reply([flight.answer], finished=True)
    body = encodings.decode(bytes(received.body), received.encoding, MAX_REPLY_BYTES)
    return read_reply(flight.dialect, body)


def _outcome(flight: Flight, received: Received, reply: Reply) -> Outcome:
    ending = received.ending
    if reply.failed or received.status >= 300:
        ending = Ending.FAILED
    elif reply.finished and ending is Ending.CANCELLED:
        ending = Ending.OK  # agents hang up as soon as they have the last event
    elif ending is Ending.OK and reply.texts + reply.call_ids and not reply.finished:
        ending = Ending.FAILED  # the stream ended in good order, but early
    usage = flight.dialect.usage(reply.counts) if reply.counts else None
    return Outcome(
        flight.call,
        ending,
        received.status,
        Usage() if ending is Ending.ANSWERED else usage,
        flight.sent.plan,
        flight.before.plan,
        flight.observed,
        flight.added_markers,
        tuple(flight.incidents),
        "".join(reply.texts),
        flight.planning_seconds,
        reply.served,
    )


def _token_scale(outcome: Outcome) -> float:
    ours = forwarded_tokens(outcome.call.conversation, outcome.plan)
    usage = outcome.usage
    if not usage or not usage.input or outcome.served or ours < MIN_TOKENS_FOR_SCALE:
        return outcome.call.token_scale
    low, high = SCALE_RANGE
    return min(high, max(low, usage.input / ours))
