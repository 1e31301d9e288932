"""BM25 from rank-bm25's statistics, kept as postings because `get_scores` visits every document.

The scores are `BM25Okapi`'s with `BM25L`'s IDF, which stays positive for one or two documents.
"""

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray
from rank_bm25 import BM25L

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

K1 = 1.2
B = 0.5
MOST_TERMS = 48  # of a long query, the rarest: the common ones cost most and tell least
_BATCH = 2000  # rank-bm25 holds a dictionary for each document that it is given


class Postings:
    """For each term, the documents that hold it and how often. Immutable."""

    def __init__(self, documents: Iterable[list[str]]) -> None:
        self.vocabulary: dict[str, int] = {}
        numbers, counts, distinct, lengths = array("i"), array("f"), array("i"), array("f")
        remaining, number = iter(documents), self.vocabulary.setdefault
        while batch := list(islice(remaining, _BATCH)):
            fit = BM25L(batch)
            numbers.extend(number(term, len(self.vocabulary)) for term in chain(*fit.doc_freqs))
            counts.extend(chain(*map(dict.values, fit.doc_freqs)))
            distinct.extend(map(len, fit.doc_freqs))
            lengths.extend(fit.doc_len)
        terms = np.asarray(numbers)
        order = np.argsort(terms, kind="stable")
        self.starts = np.searchsorted(terms[order], np.arange(len(self.vocabulary) + 1))
        self.rows = np.repeat(np.arange(len(lengths), dtype=np.int32), distinct)[order]
        self.counts = np.asarray(counts, np.float32)[order]
        self.lengths = np.array(lengths, np.float32)

    def of(self, term: str) -> tuple[NDArray[np.int32], Floats]:
        number = self.vocabulary.get(term)
        span = slice(0) if number is None else slice(*self.starts[number : number + 2].tolist())
        return self.rows[span], self.counts[span]


@dataclass(frozen=True)
class KeywordScores:
    """Each array has a value for every row."""

    bm25: Floats
    coverage: Floats  # the share of the query's weight that the row holds
    matched: NDArray[np.int16]  # how many of the query's terms it holds


class Keywords:
    """Several sets of postings, end to end, scored as if they held their live rows alone."""

    def __init__(self, parts: Sequence[Postings], live: Mask) -> None:
        self._parts = parts
        self._live = live
        self._size = int(live.sum())
        lengths = np.concatenate([part.lengths for part in parts])
        average = max(float(lengths[live].sum(dtype=float)) / max(self._size, 1), 1e-9)
        self._damping = K1 * (1 - B + B * lengths / average)

    def holding(self, term: str) -> tuple[NDArray[np.int32], Floats]:
        """The live rows that hold a term, and how often."""
        rows, counts, offset = [], [], 0
        for part in self._parts:
            found, times = part.of(term)
            rows.append(found + offset)
            counts.append(times)
            offset += len(part.lengths)
        held = np.concatenate(rows)
        live = slice(None) if self._size == len(self._live) else self._live[held]
        return held[live], np.concatenate(counts)[live]

    def known(self, terms: Iterable[str]) -> list[str]:
        """Those that some row holds, live or not, once each."""
        wanted = dict.fromkeys(terms)
        held = set[str]().union(*(wanted.keys() & part.vocabulary.keys() for part in self._parts))
        return [term for term in wanted if term in held]

    def score(self, query: Sequence[str]) -> KeywordScores:
        size = len(self._live)
        bm25, covered = np.zeros(size, np.float32), np.zeros(size, np.float32)
        matched, known = np.zeros(size, np.int16), self.known(query)
        # A term that no row holds weighs as much as the rarest that one does.
        total = (len(set(query)) - len(known)) * inverse_frequency(self._size, 1)
        if len(known) > MOST_TERMS:
            known = sorted(known, key=lambda t: sum(len(p.of(t)[0]) for p in self._parts))
        for term in known[:MOST_TERMS]:
            held, counts = self.holding(term)
            rows = held.astype(np.intp)
            weight = inverse_frequency(self._size, max(len(rows), 1))
            total += weight
            bm25[rows] += weight * counts * (K1 + 1) / (counts + self._damping[rows])
            covered[rows] += weight
            matched[rows] += 1
        covered /= total or 1.0
        return KeywordScores(bm25, covered, matched)


def inverse_frequency(size: int, holders: int) -> float:
    """The library's IDF, for counts pooled from the live rows of several fits."""
    pooled = SimpleNamespace(corpus_size=max(size, holders), idf={})
    BM25L._calc_idf(pooled, {"term": holders})
    return float(pooled.idf["term"])


def keyword_floor(size: int) -> float:
    """The least score that counts as a match: 0.05 for one item, 0.5 for 20, 0.93 for 200."""
    return 0.5 / math.log(14) * inverse_frequency(size, 1)
