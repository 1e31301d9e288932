"""Features: small classes that join a second-floor package to the pipeline.

Every method runs in a worker thread, inside the pipeline's fail-open boundary, so it may block
briefly and should raise rather than hide an error. A constructor does no I/O.
A feature takes the shared `Stores`, and reads its settings from `Call.settings`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from killick_core.model.call import Call, Outcome
from killick_core.model.plan import Injection, Plan


class Feature:
    def start(self) -> None:
        """Warm up, in the background. Calls may arrive before this has finished."""

    def answer(self, call: Call) -> str | None:
        """A whole reply to a human turn, which spares the model call."""
        return None

    def inject(self, call: Call, plan: Plan) -> Sequence[Injection]:
        """What to add to the newest messages, given the plan so far. The agent is waiting."""
        return ()

    def record(self, outcome: Outcome) -> None:
        """Take note of a finished call. These come one at a time, off the request path."""

    def stop(self) -> None:
        """Finish background work, promptly."""


@dataclass(frozen=True)
class Situation:
    """What compaction is told of a call besides its content."""

    idle_seconds: float | None = None  # since the conversation's last call; None if unknown
    carried: float = 0.0  # `Planned.carried` of that call
    too_long: bool = False  # the provider refused this plan as too long: compact harder
    window: int | None = None  # the limit, if that refusal stated one
    one_off: bool = False  # this client's next request will not continue this one
