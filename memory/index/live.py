"""An index that follows its store, whichever process writes to that.

Each search first asks the store for its revision. A small change is indexed there and then, into
a short segment beside the main one. A large one is built in the background and swapped in, and
if that fails the old index goes on serving.
"""

import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from typing import Protocol

import numpy as np

from killick_core.background import spawn
from memory.index.embedder import Embedder, Model
from memory.index.hybrid import CANDIDATES, Entry, Index, Keys, Match, Segment, embed, is_embedded

INDEXED_AT_ONCE = 2000  # entries that a search will stop to index
EMBEDDED_AT_ONCE = 24  # and to embed
LONGEST_TAIL = 64  # new or dead entries, beyond which the main segment is rebuilt
BUILD_WAIT_SECONDS = 1.0
RETRY_SECONDS = 30
_BATCH = 500
_EMBEDDING_BATCH = 8  # small, so that stopping is prompt

Progress = Callable[[int, int], None]  # entries embedded, of how many


class Corpus(Protocol):
    """The rows to index. Any thread may call these."""

    def revision(self) -> Hashable:
        """A cheap value that changes whenever `keys` would."""

    def keys(self) -> Sequence[int]:
        """Those of every entry that may be found. A key is never used for another text."""

    def entries(self, keys: Sequence[int]) -> Iterable[Entry]:
        """Those of at most 500 keys that still exist, in the order of their keys."""

    def keep_vectors(self, vectors: Mapping[int, bytes]) -> None:
        """Store these as they are, with their entries, without changing the revision."""


@dataclass(frozen=True)
class Results:
    matches: list[Match]
    size: int  # how many entries were searched
    complete: bool  # if not, some are yet to be indexed, and finding nothing proves nothing


@dataclass(frozen=True)
class _Snapshot:
    index: Index
    revision: Hashable
    model: Model | None  # the embedder's when this was made, which the index may lack
    complete: bool = True

    @property
    def is_settled(self) -> bool:
        index = self.index
        untidy = len(index.keys) - index.size + sum(len(s.keys) for s in index.segments[1:])
        embedded = index.model is self.model and not len(index.unembedded)
        return self.complete and embedded and untidy <= LONGEST_TAIL


class LiveIndex:
    def __init__(self, corpus: Corpus, embedder: Embedder) -> None:
        self._corpus = corpus
        self._embedder = embedder
        self._snapshot: _Snapshot | None = None
        self._lock = threading.Lock()
        self._builder: Future[None] | None = None
        self._swapped = threading.Event()
        self._stopping = threading.Event()
        self._retry_at = 0.0

    def search(self, query: str, candidates: int = CANDIDATES) -> Results:
        """Search what the corpus holds now."""
        snapshot = self._current()
        if not snapshot.complete and self._swapped.wait(BUILD_WAIT_SECONDS):
            snapshot = self._current()
        index = snapshot.index
        complete = snapshot.complete and not len(index.unembedded)
        return Results(index.search(query, candidates), index.size, complete)

    def refresh(self) -> None:
        """Catch up now, so that the next search need not."""
        self._current()

    def build(self, progress: Progress | None = None) -> Index:
        """Embed and index everything, in this thread. For commands, which can wait."""
        model = self._embedder.model
        revision, keys = self._corpus.revision(), self._keys()
        index = self._swap_in(keys, revision, model)
        if model and len(index.unembedded):
            done = 0
            for batch in self._until_stopped(index.unembedded, _EMBEDDING_BATCH):
                self._corpus.keep_vectors(_missing_vectors(batch, model))
                done += len(batch)
                if progress:
                    progress(done, len(index.unembedded))
            index = self._swap_in(keys, revision, model)
        return index

    def stop(self) -> None:
        """End background work, promptly."""
        self._stopping.set()
        if self._builder:
            wait([self._builder], 2)

    def _current(self) -> _Snapshot:
        revision = self._corpus.revision()  # not under the lock, as the database may be locked
        with self._lock:
            model = self._embedder.model
            snapshot = self._snapshot
            if snapshot is None or (snapshot.revision, snapshot.model) != (revision, model):
                snapshot = self._snapshot = self._caught_up(snapshot, revision, model)
            idle = not self._stopping.is_set() and (not self._builder or self._builder.done())
            if idle and not snapshot.is_settled and time.monotonic() >= self._retry_at:
                self._swapped.clear()
                self._builder = spawn("rebuilding an index", self._rebuild)
            return snapshot

    def _caught_up(
        self, old: _Snapshot | None, revision: Hashable, model: Model | None
    ) -> _Snapshot:
        """The old main segment, if it is worth keeping, and a new one for what that lacks."""
        keys = self._keys()
        kept, new, usable = [], keys, model
        if old and (old.index.model is model or len(keys) > INDEXED_AT_ONCE):
            main = old.index.segments[0]
            if len(main.keys):
                kept, new, usable = [main], keys[~np.isin(keys, main.keys)], old.index.model
        entries = list(chain.from_iterable(self._batches(new[-INDEXED_AT_ONCE:], _BATCH)))
        if usable and 0 < sum(not is_embedded(e, usable) for e in entries) <= EMBEDDED_AT_ONCE:
            vectors = _missing_vectors(entries, usable)
            entries = [replace(e, vector=vectors.get(e.key, e.vector)) for e in entries]
            # Another process may hold the write lock for long, and a prompt is waiting.
            spawn("storing vectors", lambda: self._corpus.keep_vectors(vectors))
        index = Index([*kept, Segment(entries, usable)], keys, usable)
        return _Snapshot(index, revision, model, complete=len(new) <= INDEXED_AT_ONCE)

    def _rebuild(self) -> None:
        self._retry_at = time.monotonic() + RETRY_SECONDS  # stays only if the build fails
        while self.build().model is not self._embedder.model and not self._stopping.is_set():
            pass  # the model arrived meanwhile
        self._retry_at = 0

    def _swap_in(self, keys: Keys, revision: Hashable, model: Model | None) -> Index:
        entries = chain.from_iterable(self._until_stopped(keys, _BATCH))
        index = Index([Segment(entries, model)], keys, model)
        if not self._stopping.is_set():
            with self._lock:
                self._snapshot = _Snapshot(index, revision, model)
            self._swapped.set()
        return index

    def _keys(self) -> Keys:
        return np.sort(np.array(self._corpus.keys(), np.int64))

    def _batches(self, keys: Keys, size: int) -> Iterator[list[Entry]]:
        for at in range(0, len(keys), size):
            yield list(self._corpus.entries(keys[at : at + size].tolist()))

    def _until_stopped(self, keys: Keys, size: int) -> Iterator[list[Entry]]:
        return takewhile(lambda _: not self._stopping.is_set(), self._batches(keys, size))


def _missing_vectors(entries: Iterable[Entry], model: Model) -> dict[int, bytes]:
    return {entry.key: embed(entry, model) for entry in entries if not is_embedded(entry, model)}
