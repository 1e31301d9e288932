"""Finding the passages that answer a prompt, or deciding that none does."""

import re
from dataclasses import dataclass, replace

from killick.sentences import sentences
from killick.words import terms
from memory.embedder import Embedder
from memory.index import QUERY_CHARACTERS, Match
from memory.keywords import keyword_floor
from memory.knowledge.documents import Documents, Passage
from memory.live import LiveIndex
from memory.prompts import is_searchable

HITS = 3
DOUBT = 0.08  # this near the least cosine, on either side, more evidence decides
COVERAGE = 0.5  # of the prompt's keyword weight: what convinces in doubt, or with no cosine
WINDOW_CHARACTERS = 220
WINDOWS = 6  # embedded while the agent waits

_LINK_TARGET = re.compile(r"(?<=\])(\([^()\s]*\)|\[[^\[\]]*\])")
_MARKUP = str.maketrans("", "", "`*[]")


@dataclass(frozen=True)
class Hit:
    passage: Passage
    document: list[Passage]
    cosine: float | None
    coverage: float


class DocumentSearch:
    def __init__(self, documents: Documents, embedder: Embedder) -> None:
        self.index = LiveIndex(documents, embedder)
        self._documents = documents
        self._embedder = embedder

    def best(self, prompt: str, min_cosine: float) -> list[Hit]:
        """The top three by fused score, if the documents cover the prompt at all.

        That is judged once, as the answer is often not the passage that looks closest.
        """
        if not is_searchable(prompt):
            return []
        results = self.index.search(prompt)
        floor = keyword_floor(results.size)
        near = [match for match in results.matches[:HITS] if _is_near(match, min_cosine, floor)]
        hits = [hit for match in near if (hit := self._hit(match))]
        coverage = max((hit.coverage for hit in hits), default=0)
        if all(hit.cosine is None for hit in hits):
            return hits if coverage >= COVERAGE else []
        needed = min_cosine + (0 if coverage >= COVERAGE else DOUBT)
        closest = max(match.cosine or 0 for match in results.matches)
        if closest >= needed:
            return hits
        return self._on_a_closer_look(hits, prompt, needed) if closest >= min_cosine - DOUBT else []

    def _hit(self, match: Match) -> Hit | None:
        document = self._documents.document_of(match.key)  # empty if it has just been replaced
        passage = next((passage for passage in document if passage.key == match.key), None)
        return Hit(passage, document, match.cosine, match.coverage) if passage else None

    def _on_a_closer_look(self, hits: list[Hit], prompt: str, needed: float) -> list[Hit]:
        """A passage on several things is far from a question about one. Try its sentences."""
        model, query = self._embedder.model, prompt[:QUERY_CHARACTERS]
        asked = set(terms(query))
        windows = [(hit, window) for hit in hits for window in _windows(hit.passage)]
        windows.sort(key=lambda pair: -len(asked.intersection(terms(pair[1]))))
        for hit, window in windows[:WINDOWS]:
            if (
                model
                and (cosine := float(model.embed(window) @ model.embed_query(query))) >= needed
            ):
                return [replace(hit, cosine=cosine) if other is hit else other for other in hits]
        return []


def _is_near(match: Match, min_cosine: float, floor: float) -> bool:
    if match.cosine is None:
        return match.keyword >= floor and (match.matched >= 2 or match.coverage >= COVERAGE)
    return match.cosine >= min_cosine / 2


def _windows(passage: Passage) -> list[str]:
    """Its prose, a few sentences at a time, under its heading."""
    windows = [""]
    for sentence in sentences(_LINK_TARGET.sub("", passage.text)):
        if windows[-1] and len(windows[-1]) + len(sentence) > WINDOW_CHARACTERS:
            windows.append("")
        windows[-1] += f" {sentence.translate(_MARKUP)}"
    heading = passage.breadcrumb.rpartition(" > ")[2]
    return [" ".join(f"{heading}:{window}".split()) for window in windows]
