"""A hybrid index over any rows of text: keywords and vectors, fused.

Vectors take a byte a dimension, and usearch searches them exactly. A large segment is first
narrowed by comparing signs alone: usearch's own scan is several times slower there, and its graph
takes seconds to build for 10,000 rows, in each process and after each batch of changes.
"""

import math
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from killick_core.language.words import named_paths, terms
from memory.index.embedder import Model, Vector
from memory.index.keywords import Floats, Keywords, Mask, Postings
from memory.index.threads import Rows, Threads

Keys = NDArray[np.int64]

CANDIDATES = 50  # from each signal
QUERY_CHARACTERS = 2000
EXACT_ROWS = 2000  # the largest segment that is searched without narrowing
NARROWED_ROWS = 400
KEYWORD_SHARE = 0.35
THREAD_KEYWORD_SHARE = 0.6  # a turn of a conversation means little alone, so it embeds poorly
LABEL_BONUS = 0.3
# Rocchio feedback: the query moves towards its best rows, which have the store's words for it.
FEEDBACK_ROWS = 3
FEEDBACK_WEIGHT = 0.75

_LABEL = re.compile(r"([\w-]{2,30}): ")  # as in "billing: invoices are immutable"


@dataclass(frozen=True)
class Entry:
    key: int  # a new text needs a new key
    keywords: str  # repeat a part to give it more weight
    meaning: str  # what is embedded
    vector: bytes | None = None  # as last given to `Corpus.keep_vectors`
    background: str = ""  # searched too, and half as important to the meaning
    thread: str = ""  # consecutive entries of one thread are turns of a conversation


@dataclass(frozen=True)
class Match:
    key: int
    score: float  # fused, and 1 for the best. It orders matches and says nothing of their quality.
    cosine: float | None  # None without a model, or until the entry is embedded
    keyword: float  # BM25
    coverage: float  # the share of the query's keyword weight that the entry holds
    matched: int  # how many of the query's terms it holds
    names_file: bool  # it names a file of the same name as one that the query does


def embed(entry: Entry, model: Model) -> bytes:
    """A vector as it is stored: the model's fingerprint, then a byte for each dimension."""
    vector = model.embed(entry.meaning)
    if entry.background:
        vector += model.embed(entry.background) / 2
    return model.fingerprint + quantised(vector).tobytes()


def is_embedded(entry: Entry, model: Model) -> bool:
    return entry.vector is not None and entry.vector.startswith(model.fingerprint)


class Segment:
    """Some entries, indexed. Immutable."""

    def __init__(self, entries: Iterable[Entry], model: Model | None) -> None:
        facts: list[int] = []
        vectors = bytearray()
        width = model.dimensions if model else 0

        def documents() -> Iterator[list[str]]:
            for entry in entries:
                stored = entry.vector if model and is_embedded(entry, model) else None
                vectors.extend(stored[-width:] if stored else bytes(width))
                thread = zlib.crc32(entry.thread.encode())  # 0 for none
                facts.extend((entry.key, bool(stored), thread, entry.meaning.endswith("?")))
                yield _terms_of(entry)

        self.postings = Postings(documents())
        keys, embedded, self.threads, asks = np.array(facts, np.int64).reshape(-1, 4).T.copy()
        self.keys: Keys = keys
        self.embedded: Mask = embedded > 0
        self.asks: Mask = asks > 0
        self.vectors = np.frombuffer(vectors, np.int8).reshape(len(keys), width)
        self._signs = _signs(self.vectors).T.copy()

    def near(self, vector: Vector, count: int) -> Rows:
        """The `count` nearest rows, in no order."""
        rows = np.arange(len(self.keys))
        if len(rows) <= count:
            return rows
        from usearch.index import search  # after onnxruntime, or the process crashes

        vectors, narrowed = self.vectors, count + max(NARROWED_ROWS, len(rows) // 100)
        if len(rows) > max(EXACT_ROWS, narrowed):
            differences = np.zeros(len(rows), np.uint16)
            for column, word in zip(self._signs, _signs(vector[np.newaxis])[0], strict=True):
                differences += np.bitwise_count(column ^ word)
            bound = np.partition(differences, narrowed)[narrowed]
            rows = np.flatnonzero((differences <= bound) & self.embedded)
            vectors = vectors[rows]
        if len(rows) > count:
            rows = rows[
                search(vectors, quantised(vector), count, "cos", exact=True, threads=1).keys
            ]
        return rows


class Index:
    """Segments, searched as one. Rows whose keys are not in `live` count for nothing."""

    def __init__(self, segments: Sequence[Segment], live: Keys, model: Model | None) -> None:
        self.segments = segments
        self.model = model
        self.keys = np.concatenate([segment.keys for segment in segments])
        self._live = np.isin(self.keys, live)
        self.size = int(self._live.sum())
        self._embedded = np.concatenate([segment.embedded for segment in segments]) & self._live
        self.unembedded: Keys = self.keys[self._live & ~self._embedded] if model else live[:0]
        self._keywords = Keywords([segment.postings for segment in segments], self._live)
        self._threads = Threads(
            np.concatenate([segment.threads for segment in segments]) * self._live,
            np.concatenate([segment.asks for segment in segments]),
            np.concatenate([segment.postings.lengths for segment in segments]),
        )
        self._offsets = np.cumsum([0, *(len(segment.keys) for segment in segments)])

    def search(self, query: str, candidates: int = CANDIDATES) -> list[Match]:
        """The best of each signal, best first. Whether any is good is for the caller to judge."""
        if not self.size:
            return []
        query = abridged(query)
        wanted = terms(query)
        scores = self._keywords.score(wanted)
        vector = self.model.embed_query(query) if self.model and self._embedded.any() else None
        by_file = np.flatnonzero(self._holding(_file_terms(query)))
        by_file = by_file[_best(scores.bm25[by_file] + 1, candidates)]
        found = (_best(scores.bm25, candidates), by_file, self._nearest(vector, candidates))
        rows = self._threads.widened(np.concatenate(found))
        cosines = self._cosines(vector, rows)
        fused = self._threads.in_context(
            rows, self._fused(rows, scores.bm25[rows], cosines, vector)
        )
        fused *= 1 + LABEL_BONUS * self._holding(f"{term}:" for term in wanted)[rows]
        fused /= max(float(fused.max(initial=0)), 1e-9)
        order = np.lexsort((self.keys[rows], -fused))
        rows = rows[order]
        columns = (
            self.keys[rows].tolist(),
            fused[order].tolist(),
            [None if math.isnan(cosine) else cosine for cosine in cosines[order].tolist()],
            scores.bm25[rows].tolist(),
            scores.coverage[rows].tolist(),
            scores.matched[rows].tolist(),
            np.isin(rows, by_file).tolist(),
        )
        return [Match(*values) for values in zip(*columns, strict=True)]

    def _holding(self, any_of: Iterable[str]) -> Mask:
        held = np.zeros(len(self.keys), np.bool_)
        for term in self._keywords.known(any_of):
            held[self._keywords.holding(term)[0]] = True
        return held

    def _nearest(self, vector: Vector | None, count: int) -> Rows:
        if vector is None:
            return np.empty(0, np.intp)
        spare = 10 + len(self.keys) - self.size  # for rounding, and for dead rows
        spans = zip(self.segments, self._offsets, strict=False)
        near = np.concatenate([part.near(vector, count + spare) + start for part, start in spans])
        rows: Rows = np.sort(near[self._embedded[near]])
        return rows[_best(self._cosines(vector, rows) + 2, count)]

    def _fused(self, rows: Rows, bm25: Floats, cosines: Floats, vector: Vector | None) -> Floats:
        in_thread = self._threads.holds(rows)
        shares = np.where(in_thread, THREAD_KEYWORD_SHARE, KEYWORD_SHARE)
        first = _fuse(bm25, cosines, shares)
        best = _best(first, FEEDBACK_ROWS)
        examples = rows[best[self._embedded[rows[best]] & ~in_thread[best]]]
        if vector is None or not len(examples):
            return first
        moved = vector + FEEDBACK_WEIGHT * self._vectors(examples).mean(axis=0)
        return _fuse(bm25, self._cosines(moved, rows), shares)

    def _cosines(self, vector: Vector | None, rows: Rows) -> Floats:
        """In floating point, and NaN where there is no vector."""
        cosines = np.full(len(rows), np.nan, np.float32)
        if vector is not None:
            known = self._embedded[rows]
            cosines[known] = np.einsum("ij,j->i", self._vectors(rows[known]), vector)
        return cosines

    def _vectors(self, rows: Rows) -> Floats:
        """Of unit length, for rows that are embedded."""
        vectors = np.empty((len(rows), self.segments[0].vectors.shape[1]), np.float32)
        for segment, start in zip(self.segments, self._offsets, strict=False):
            mine = (rows >= start) & (rows < start + len(segment.keys))
            vectors[mine] = segment.vectors[rows[mine] - start]
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, np.newaxis]
        return vectors


def _fuse(bm25: Floats, cosines: Floats, keyword_shares: NDArray[np.float64]) -> Floats:
    """Each signal is scaled to the range of its own candidates, and they are mixed."""
    keyword = bm25 / max(float(bm25.max(initial=0)), 1e-9)
    known = np.sort(cosines[~np.isnan(cosines)])
    if not len(known):
        return keyword
    low = known[-CANDIDATES] if len(known) >= CANDIDATES else min(known[0], 0.0)
    meaning = np.where(np.isnan(cosines), keyword, (cosines - low) / max(known[-1] - low, 1e-9))
    mixed = keyword_shares * keyword + (1 - keyword_shares) * np.maximum(meaning, 0)
    return np.asarray(mixed, np.float32)


def _best(scores: Floats, count: int) -> Rows:
    """The places of the highest positive scores. Of equal ones, the earliest."""
    places = np.flatnonzero(scores > 0)
    if len(places) > count:
        places = places[scores[places] >= np.partition(scores[places], -count)[-count]]
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def abridged(query: str) -> str:
    """Its two ends, because the request comes before a long paste or after it."""
    half = (QUERY_CHARACTERS - 1) // 2
    return query if len(query) <= QUERY_CHARACTERS else f"{query[:half]}\n{query[-half:]}"


def _terms_of(entry: Entry) -> list[str]:
    label = _LABEL.match(entry.meaning)
    labels = [f"{term}:" for term in terms(label[1])] if label else []
    return terms(f"{entry.keywords}\n{entry.background}") + _file_terms(entry.keywords) + labels


def _file_terms(text: str) -> list[str]:
    return ["/" + path.rpartition("/")[2].lower() for path in named_paths(text)]


def quantised(vector: Vector) -> NDArray[np.int8]:
    scaled = vector * (127 / max(float(np.abs(vector).max()), 1e-9))
    return np.rint(scaled).astype(np.int8)


def _signs(vectors: Floats | NDArray[np.int8]) -> NDArray[np.uint64]:
    """A bit for each dimension, 64 to a word."""
    blocks = np.array_split(vectors, len(vectors) // 5000 + 1)  # to spare a copy of them all
    bits = np.concatenate([np.packbits(block > 0, axis=1) for block in blocks])
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)
