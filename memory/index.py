"""A hybrid index over any rows of text: keywords and vectors, fused.

Vectors are kept as bytes and searched exhaustively. That is quick enough at 100,000 rows, loses
no neighbour, needs no graph to be built, and makes every build the same, byte for byte.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from killick.words import named_paths, terms
from memory.embedder import Model, Vector
from memory.keywords import Floats, Keywords, Mask, Postings

Keys = NDArray[np.int64]
Rows = NDArray[np.intp]

CANDIDATES = 50  # from each signal
QUERY_CHARACTERS = 2000
KEYWORD_SHARE = 0.5
NEIGHBOUR_SHARE = 0.5


@dataclass(frozen=True)
class Entry:
    key: int  # a new text needs a new key
    keywords: str  # repeat a part to give it more weight
    meaning: str  # what is embedded
    vector: bytes | None = None  # as last given to `Source.keep_vectors`
    background: str = ""  # keywords of half the weight
    thread: str = ""  # neighbours in one thread lend each other some of their score


@dataclass(frozen=True)
class Match:
    key: int
    score: float  # fused. It orders one query's matches, and says nothing of their quality.
    cosine: float | None  # None without a model, or until the entry is embedded
    keyword: float  # BM25
    coverage: float  # the share of the query's keyword weight that the entry holds
    matched: int  # how many of the query's terms it holds
    names_file: bool  # it names a file of the same name as one that the query does


def pack(model: Model, vector: Vector) -> bytes:
    """A vector as it is stored: whose it is, then a byte for each dimension."""
    scaled = np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-9)))
    return model.fingerprint + scaled.astype(np.int8).tobytes()


def is_embedded(entry: Entry, model: Model) -> bool:
    return entry.vector is not None and entry.vector.startswith(model.fingerprint)


class Segment:
    """Some entries, indexed. Immutable."""

    def __init__(self, entries: Iterable[Entry], model: Model | None) -> None:
        keys: list[int] = []
        threads: list[int] = []
        embedded: list[bool] = []
        vectors = bytearray()
        width = model.dimensions if model else 0

        def documents() -> Iterator[list[str]]:
            for entry in entries:
                keys.append(entry.key)
                threads.append(_thread_number(entry.thread))
                stored = entry.vector if model and is_embedded(entry, model) else None
                embedded.append(stored is not None)
                vectors.extend(stored[-width:] if stored else bytes(width))
                main = terms(entry.keywords) + _file_terms(entry.keywords)
                yield main + main + terms(entry.background)

        self.postings = Postings(documents(), weight=0.5)
        self.keys: Keys = np.array(keys, np.int64)
        self.threads = np.array(threads, np.uint32)
        self.embedded: Mask = np.array(embedded, np.bool_)
        self.vectors = np.frombuffer(vectors, np.int8).reshape(len(keys), width)

    def nearest(self, vector: Vector, count: int) -> Rows:
        if len(self.keys) <= count:
            return np.arange(len(self.keys))
        from usearch.index import search  # after onnxruntime, or the process crashes

        query = np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8)
        found = search(self.vectors, query, count, "cos", exact=True, threads=1)
        return found.keys.astype(np.intp)


class Index:
    """Segments, searched as one. Rows whose keys are not in `live` count for nothing."""

    def __init__(self, segments: Sequence[Segment], live: Keys, model: Model | None) -> None:
        self.segments = segments
        self.model = model
        self.keys = np.concatenate([segment.keys for segment in segments])
        self.live = np.isin(self.keys, live)
        self.size = int(self.live.sum())
        self._embedded = np.concatenate([segment.embedded for segment in segments]) & self.live
        self.unembedded: Keys = self.keys[self.live & ~self._embedded] if model else live[:0]
        self._threads = np.concatenate([segment.threads for segment in segments])
        self._keywords = Keywords([segment.postings for segment in segments], self.live)
        self._offsets = np.cumsum([0, *(len(segment.keys) for segment in segments)])

    def search(self, query: str, candidates: int = CANDIDATES) -> list[Match]:
        """The best of each signal, best first. Whether any is good is for the caller to judge."""
        if not self.size:
            return []
        query = query[:QUERY_CHARACTERS]
        scores = self._keywords.score(terms(query))
        vector = self.model.embed_query(query) if self.model and self._embedded.any() else None
        by_file = self._naming_files(query, scores.bm25, candidates)
        found = [_best(scores.bm25, candidates), by_file, *self._nearest(vector, candidates)]
        rows = np.unique(np.concatenate(found))
        rows = np.union1d(rows, np.concatenate([self._beside(rows, step) for step in (-1, 1)]))
        cosines = self._cosines(vector, rows)
        fused = self._with_neighbours(rows, _fuse(scores.bm25[rows], cosines))
        order = np.lexsort((self.keys[rows], -fused))
        rows = rows[order]
        columns = (
            self.keys[rows].tolist(),
            fused[order].tolist(),
            [None if cosine != cosine else cosine for cosine in cosines[order].tolist()],
            scores.bm25[rows].tolist(),
            scores.coverage[rows].tolist(),
            scores.matched[rows].tolist(),
            np.isin(rows, by_file).tolist(),
        )
        return [Match(*values) for values in zip(*columns, strict=True)]

    def _naming_files(self, query: str, bm25: Floats, count: int) -> Rows:
        held = [self._keywords.holding(term)[0] for term in _file_terms(query)]
        rows = np.unique(np.concatenate([np.empty(0, np.intp), *held]))
        return rows[_best(bm25[rows] + 1, count)]

    def _nearest(self, vector: Vector | None, count: int) -> Iterator[Rows]:
        if vector is None:
            return
        dead = len(self.keys) - self.size
        spans = zip(self.segments, self._offsets, strict=False)
        rows = np.concatenate([part.nearest(vector, 2 * count + dead) + at for part, at in spans])
        rows = np.sort(rows[self._embedded[rows]])
        yield rows[_best(self._cosines(vector, rows) + 2, count)]

    def _cosines(self, vector: Vector | None, rows: Rows) -> Floats:
        """In floating point, and NaN where there is no vector."""
        cosines = np.full(len(rows), np.nan, np.float32)
        if vector is not None:
            for segment, start in zip(self.segments, self._offsets, strict=False):
                mine = (rows >= start) & (rows < start + len(segment.keys)) & self._embedded[rows]
                stored = segment.vectors[rows[mine] - start].astype(np.float32)
                cosines[mine] = (stored * vector).sum(axis=1) / np.linalg.norm(stored, axis=1)
        return cosines

    def _beside(self, rows: Rows, step: int) -> Rows:
        """Each row's live neighbour in its thread, or the row itself if it has none."""
        others = np.clip(rows + step, 0, len(self.keys) - 1)
        joined = (self._threads[rows] != 0) & (self._threads[rows] == self._threads[others])
        return np.where(joined & self.live[others], others, rows)

    def _with_neighbours(self, rows: Rows, own: Floats) -> Floats:
        lent = np.zeros_like(own)
        alone = np.ones(len(rows), np.bool_)
        for step in (-1, 1):
            others = self._beside(rows, step)
            places = np.minimum(np.searchsorted(rows, others), len(rows) - 1)
            alone &= others == rows
            lent = np.maximum(
                lent, np.where((others != rows) & (rows[places] == others), own[places], 0)
            )
        # A row without neighbours is its own context, or threads would always outrank it.
        context = np.where(alone, own, lent)
        return ((own + NEIGHBOUR_SHARE * context) / (1 + NEIGHBOUR_SHARE)).astype(np.float32)


def _fuse(bm25: Floats, cosines: Floats) -> Floats:
    keyword = bm25 / max(float(bm25.max(initial=0)), 1e-9)
    known = ~np.isnan(cosines)
    if not known.any():
        return keyword
    low, high = min(float(cosines[known].min()), 0.1), float(cosines[known].max())
    meaning = np.where(known, (cosines - low) / max(high - low, 1e-9), keyword)
    return (KEYWORD_SHARE * keyword + (1 - KEYWORD_SHARE) * meaning).astype(np.float32)


def _best(scores: Floats, count: int) -> Rows:
    """The places of the highest positive scores. Of equal ones, the earliest."""
    places = np.flatnonzero(scores > 0)
    if len(places) > count:
        places = places[scores[places] >= np.partition(scores[places], -count)[-count]]
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def _file_terms(text: str) -> list[str]:
    return ["/" + path.rpartition("/")[2].lower() for path in named_paths(text)]


def _thread_number(thread: str) -> int:
    return zlib.crc32(thread.encode())  # 0 for no thread
