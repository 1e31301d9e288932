"""The ledger's totals for Prometheus. They name no session, project or file.

A saving can fall and a counter may not, so the two sides are separate counters.
"""

from collections.abc import Callable, Iterator, Mapping

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily

from receipts.entries import Figures
from receipts.ledger import Ledger
from receipts.reading import Scope, read_by_model, read_tallies

CATEGORIES = ("fresh", "cache_read", "cache_write", "cache_write_1h", "output")
BY_MODEL: dict[str, tuple[str, Callable[[Figures], float]]] = {
    "requests": ("Model calls.", lambda sums: sums.requests),
    "failed_requests": ("Calls that failed.", lambda sums: sums.failed),
    "cancelled_requests": ("Calls that the agent cancelled.", lambda sums: sums.cancelled),
    "missing_usage": ("Calls with no usage from the provider.", lambda sums: sums.missing_usage),
    "direct_input_tokens": ("Estimated input tokens, going direct.", lambda s: s.direct_tokens),
    "planning_seconds": ("Time spent before forwarding.", lambda sums: sums.planning_micros / 1e6),
}


def exposition(ledger: Ledger) -> str:
    return generate_latest(_Totals(ledger)).decode()


class _Totals:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def collect(self) -> Iterator[Metric]:
        totals = read_by_model(self._ledger)
        for name, (summary, figure) in BY_MODEL.items():
            yield _counter(name, summary, {key: figure(sums) for key, sums in totals.items()})
        tokens = {(*key, c): getattr(sums, c) for key, sums in totals.items() for c in CATEGORIES}
        yield _counter(
            "tokens", "Tokens, as the provider reported.", tokens, "agent model category"
        )

        billed = read_by_model(self._ledger, in_dollars=True).items()
        yield _counter("cost_usd", "Cost at list prices.", {key: s.cost / 1e9 for key, s in billed})
        direct = {key: sums.direct_cost / 1e9 for key, sums in billed}
        yield _counter("direct_cost_usd", "Estimated cost of the same calls, going direct.", direct)

        events = read_tallies(self._ledger, Scope()).items()
        yield _counter("events", "The ledger's events.", {(k,): t.count for k, t in events}, "kind")

        yield _counter(
            "charges_usd",
            "To subtract from the saving.",
            {(kind,): tally.cost / 1e9 for kind, tally in events if tally.cost},
            "kind",
        )


def _counter(
    name: str, summary: str, samples: Mapping[tuple[str, ...], float], labels: str = "agent model"
) -> Metric:
    counter = CounterMetricFamily(f"killick_{name}", summary, labels=labels.split())
    for values, total in samples.items():
        counter.add_metric(values, total)
    return counter
