"""Which memories a prompt calls for, if any."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from cachetools import LRUCache

from killick_core.language.words import named_paths, terms
from killick_core.settings import Settings
from killick_core.settings.memory import RetrievalSettings
from memory.index.embedder import shared_embedder
from memory.index.hybrid import CANDIDATES, Match, abridged
from memory.index.keywords import keyword_floor
from memory.index.live import LiveIndex
from memory.recall.prompts import is_searchable
from memory.recall.routine import ROUTINE
from memory.store.corpus import MemoryCorpus
from memory.store.memories import MemoryStore
from memory.store.records import SEVERITIES, Memory

OPEN_INDEXES = 8  # projects
JUDGED = 20  # the gate looks at this many hits, however few are asked for
KEYWORD_CREDIT = 0.02  # of cosine, for each point of BM25 that two or more shared words earn
LEAST_COVERAGE = 0.1  # for that credit: a long prompt shares some words with anything
ROUTINE_MARGIN = 0.2  # of cosine, asked of a hit that shares only a few everyday words
STRAGGLING = 0.25  # of cosine, behind the best hit
PLAIN_COSINE, PLAIN_COVERAGE = 0.45, 0.24


@dataclass(frozen=True)
class Hit:
    memory: Memory
    score: float
    match: Match
    names_path: bool

    @property
    def cosine(self) -> float | None:
        return self.match.cosine

    @property
    def is_plain(self) -> bool:
        """Whether the prompt is about it, and does not merely come near it."""
        is_close = (self.cosine or 0) >= PLAIN_COSINE
        return is_close or self.names_path or self.match.coverage >= PLAIN_COVERAGE

    @property
    def confidence(self) -> float:
        """Of the keyword score, since the fused one is as high for any query's best hit."""
        return 1 - math.exp(-max(self.match.keyword, 0) / 5)


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit] = field(default_factory=list)
    withheld: list[Hit] = field(default_factory=list)  # hits too, but the model knows them
    complete: bool = True  # if not, some memories are yet to be indexed


class Searcher:
    """Keeps an index for each project that it is asked about. Safe to share between threads."""

    def __init__(self, home: Path, settings: Settings, store: MemoryStore | None = None) -> None:
        self.store = store or MemoryStore(home)
        self.embedder = shared_embedder(home, settings.embeddings)
        self._indexes = LRUCache[str | None, LiveIndex](OPEN_INDEXES)
        self._lock = threading.Lock()

    def search(
        self,
        project: str | None,
        query: str,
        settings: RetrievalSettings,
        *,
        session: str = "",
        known: Callable[[Memory], bool] = lambda memory: False,
    ) -> Ranking:
        """The best hits, or none. This never waits for the embedding model."""
        if not is_searchable(query):
            return Ranking()
        query = abridged(query)
        results = self.index(project).search(query, max(CANDIDATES, settings.limit))
        gate = _Gate(
            settings.min_cosine,
            keyword_floor(results.size),
            _is_latin(query),
            frozenset(terms(query)),
        )
        matches = list(filter(gate.may_clear, results.matches))
        found = self._ranked(matches, query, session, max(JUDGED, 4 * settings.limit))
        ranked = _without_stragglers(list(filter(gate.clears, found)))
        if not gate.opens(ranked):
            return Ranking(complete=results.complete)
        best = ranked[: settings.limit]
        withheld = [hit for hit in best if known(hit.memory)]
        rest = [hit for hit in best if hit not in withheld]
        if withheld and not gate.opens(rest):
            rest = []
        return Ranking(rest, withheld, results.complete)

    def related(self, project: str | None, text: str, session: str, limit: int) -> list[Memory]:
        """The memories that share most with a text, whatever their state, with no gate."""
        matches = self.index(project).search(text, limit).matches
        found = self.store.by_keys([match.key for match in matches if match.matched][:limit])
        return [m for m in found.values() if not m.session_only or m.session == session]

    def index(self, project: str | None) -> LiveIndex:
        with self._lock:
            if project not in self._indexes:
                self._indexes[project] = LiveIndex(MemoryCorpus(self.store, project), self.embedder)
            return self._indexes[project]

    def stop(self) -> None:
        with self._lock:
            for index in list(self._indexes.values()):
                index.stop()

    def _ranked(self, matches: list[Match], query: str, session: str, count: int) -> list[Hit]:
        """Read from the store, so that feedback and decay count without any rebuild."""
        paths = named_paths(query)
        matches = sorted(matches, key=lambda match: not match.names_file)
        hits: list[Hit] = []
        for at in range(0, len(matches), count):
            batch = matches[at : at + count]
            memories = self.store.by_keys(match.key for match in batch)
            for match in batch:
                if (memory := memories.get(match.key)) and memory.is_recallable(session):
                    names_path = match.names_file and _names_any(memory.text, paths)
                    hits.append(Hit(memory, match.score * _standing(memory), match, names_path))
            if len(hits) >= count:
                break
        hits.sort(key=lambda hit: (not hit.names_path, -round(hit.score, 6), hit.memory.id))
        return hits[:count]


@dataclass(frozen=True)
class _Gate:
    """Judges raw evidence. The fused score cannot, because every query has a best match."""

    min_cosine: float
    keyword_floor: float
    trusts_cosine: bool
    asked: frozenset[str]  # the query's terms

    def may_clear(self, match: Match) -> bool:
        """Spares reading the others from the store."""
        return match.names_file or match.keyword >= self.keyword_floor or self._is_close(match)

    def clears(self, hit: Hit) -> bool:
        """On its own evidence: no hit comes along for the sake of a better one."""
        return not self._is_chance(hit) and (self._is_close(hit.match) or self._is_relevant(hit))

    def opens(self, hits: list[Hit]) -> bool:
        """Hits that all needed the credit for keywords are most often a coincidence."""
        return any(map(self._is_relevant, hits))

    def _is_chance(self, hit: Hit) -> bool:
        """Any two sentences with "commit" in them look alike. Only a rule is meant for them all."""
        memory, cosine = hit.memory, hit.cosine
        if cosine is None or cosine >= self.min_cosine + ROUTINE_MARGIN or hit.names_path:
            return False
        shared = self.asked & (held := set(terms(memory.text)))
        # A bare "commit" is much of its prompt, and still next to nothing of a long note.
        is_slight = 2 * len(shared) <= len(self.asked) or 6 * len(shared) < len(held)
        is_few = 0 < 3 * len(shared) < len(held) and is_slight
        return is_few and shared <= ROUTINE and not (memory.rule or memory.thread)

    def _is_close(self, match: Match) -> bool:
        has_keywords = match.keyword >= self.keyword_floor
        signs = (match.matched >= 2, match.coverage >= LEAST_COVERAGE)
        if match.cosine is None or not self.trusts_cosine:
            return has_keywords and any(signs)
        is_credited = has_keywords and all(signs)
        return match.cosine + KEYWORD_CREDIT * match.keyword * is_credited >= self.min_cosine

    def _is_relevant(self, hit: Hit) -> bool:
        match = hit.match
        cosine = match.cosine if self.trusts_cosine else None
        if hit.names_path or (cosine is not None and cosine >= self.min_cosine):
            return True
        if match.keyword < self.keyword_floor:
            return False
        # How much of the memory the prompt repeats, for a prompt that is about more than this.
        echoed = match.matched / max(len(set(terms(hit.memory.text))), 1)
        if cosine is None:
            return match.coverage >= PLAIN_COVERAGE or (match.matched >= 2 and echoed >= 0.3)
        return match.matched >= 2 and (match.coverage >= 0.6 or echoed >= 0.5)


def _without_stragglers(hits: list[Hit]) -> list[Hit]:
    """Beside a clear answer, a note that shares no word with the prompt is only faintly like it."""
    least = max((hit.cosine or 0 for hit in hits), default=0) - STRAGGLING
    return [
        hit
        for hit in hits
        if hit.match.matched or hit.memory.rule or hit.memory.thread or (hit.cosine or 0) >= least
    ]


def _is_latin(text: str) -> bool:
    """The model was trained on English. It finds all texts in another script alike."""
    letters = [letter for letter in text[:500] if letter.isalpha()]
    return sum(letter > "\u024f" for letter in letters) <= 0.2 * len(letters)


def _standing(memory: Memory) -> float:
    """What decay, feedback and severity multiply a score by. It is never zero."""
    votes = (memory.helpful - memory.unhelpful) / (memory.helpful + memory.unhelpful + 2)
    severity = SEVERITIES.index(memory.rule.severity) - 1 if memory.rule else 0
    return (0.85 + 0.15 * memory.relevance) * (1 + 0.5 * votes) * (1 + 0.02 * severity)


def _names_any(text: str, paths: list[str]) -> bool:
    """Whether the text names one of these files, perhaps with fewer or more of its folders."""
    named = [f"/{path.lower().lstrip('/')}" for path in named_paths(text)]
    asked = [f"/{path.lower().lstrip('/')}" for path in paths]
    return any(one.endswith(other) or other.endswith(one) for one in named for other in asked)
