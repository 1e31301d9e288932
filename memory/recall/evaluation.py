"""Measuring recall against labelled queries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from killick_core.errors import KillickError
from memory.store.interchange import json_lines

DEPTH = 5
RESAMPLES = 10_000
_Z = 1.959964  # for 95%

Answers = Sequence[Sequence[str]]  # the ids returned for each query, best first


@dataclass(frozen=True)
class Query:
    query: str
    expected: list[str | int]  # empty when the right answer is to abstain


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Scores:
    hit_at_5: Estimate | None  # None without queries of that sort
    mrr_at_5: Estimate | None
    false_injections: int
    false_injection_rate: Estimate | None


def read_queries(text: str, name: str) -> list[Query]:
    queries = []
    for place, row in json_lines(text, name):
        try:
            queries.append(msgspec.convert(row, Query))
        except msgspec.ValidationError as error:
            raise KillickError(f"{name}, {place}: {error}") from None
    if not queries:
        raise KillickError(f'{name} has no rows such as {{"query": "…", "expected": ["id"]}}')
    return queries


def score(queries: Sequence[Query], answers: Answers) -> Scores:
    ranks = reciprocal_ranks(queries, answers)
    unanswerable = [found for q, found in zip(queries, answers, strict=True) if not q.expected]
    false = sum(map(bool, unanswerable))
    hits = [float(rank > 0) for rank in ranks]
    return Scores(bootstrap(hits), bootstrap(ranks), false, wilson(false, len(unanswerable)))


def hit_difference(queries: Sequence[Query], answers: Answers, base: Answers) -> Estimate | None:
    """How much higher hit@5 is than `base`'s, by a paired bootstrap."""
    pairs = zip(reciprocal_ranks(queries, answers), reciprocal_ranks(queries, base), strict=True)
    return bootstrap([float(one > 0) - float(other > 0) for one, other in pairs])


def reciprocal_ranks(queries: Sequence[Query], answers: Answers) -> list[float]:
    """One for each query that has an answer: 0 if it was missed."""
    ranks = []
    for query, found in zip(queries, answers, strict=True):
        if expected := set(map(str, query.expected)):
            places = (place for place, id in enumerate(found[:DEPTH], 1) if id in expected)
            ranks.append(1 / next(places, math.inf))
    return ranks


def wilson(successes: int, trials: int) -> Estimate | None:
    if not trials:
        return None
    share, pull = successes / trials, _Z**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    reach = _Z * math.sqrt(share * (1 - share) / trials + pull / (4 * trials)) / (1 + pull)
    return Estimate(share, max(0.0, centre - reach), min(1.0, centre + reach))


def bootstrap(values: Sequence[float]) -> Estimate | None:
    if not values:
        return None
    # Drawing how often each distinct value recurs is the same as resampling, in constant memory.
    distinct, counts = np.unique(values, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(values), counts / len(values), RESAMPLES)
    low, high = np.quantile(draws @ distinct / len(values), (0.025, 0.975))
    return Estimate(float(np.mean(values)), float(low), float(high))
