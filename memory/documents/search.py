"""Finding the passages that answer a prompt, or deciding that none does."""

import math
import re
from dataclasses import dataclass, replace

from killick_core.language.sentences import sentences
from killick_core.language.words import terms
from memory.documents.collection import Documents
from memory.index.embedder import Embedder
from memory.index.hybrid import QUERY_CHARACTERS, Match
from memory.index.keywords import keyword_floor
from memory.index.live import LiveIndex
from memory.knowledge.documents import DocumentPassage
from memory.recall.prompts import is_action, is_question, is_searchable
from memory.recall.routine import ROUTINE

HITS = 3
DOUBT = 0.08  # the further cosine that is asked for, for each sign of a chance likeness
DOUBTFUL_SIZE = 150  # passages. With fewer, a chance likeness is less likely.
COVERAGE = 0.5  # of the prompt's keyword weight: what convinces where there is no cosine
NEAR = 0.1  # a miss by less than this gets a closer look
KEYWORD_WEIGHT, COVERAGE_WEIGHT = 0.3, 0.1  # beside a cosine's 1
DATED_WEIGHT = 0.8  # release notes mention everything once, and may no longer hold
WINDOW_CHARACTERS = 220
WINDOWS = 6  # embedded while the agent waits

_RELEASE_NOTES = re.compile(r"(?i)change[-_]?log|release[-_]?notes|(^|/)(changes|history|news)[./]")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+")
_LINK_TARGET = re.compile(r"(?<=\])(\([^()\s]*\)|\[[^\[\]]*\])")
_MARKUP = str.maketrans("", "", "`*[]")


@dataclass(frozen=True)
class PassageHit:
    passage: DocumentPassage
    document: list[DocumentPassage]
    cosine: float | None
    coverage: float


class DocumentSearch:
    def __init__(self, documents: Documents, embedder: Embedder) -> None:
        self.index = LiveIndex(documents, embedder)
        self._documents = documents
        self._embedder = embedder

    def best(self, prompt: str, min_cosine: float, *, follows_up: bool = False) -> list[PassageHit]:
        """The top three by fused score, if the documents cover the prompt at all.

        That is judged once, as the answer is often not the passage that looks closest.
        """
        if not is_searchable(prompt) or _is_routine(prompt):
            return []
        results = self.index.search(prompt)
        floor = keyword_floor(results.size)
        near = [m for m in self._leading(results.matches) if _is_near(m, min_cosine, floor)]
        hits = [hit for match in near if (hit := self._hit(match))]
        if all(hit.cosine is None for hit in hits):
            return hits if any(hit.coverage >= COVERAGE for hit in hits) else []
        is_remark = follows_up and not asks(prompt)
        needed = min_cosine + _doubt(prompt, hits, results.size, is_remark)
        closest = max(match.cosine or 0 for match in results.matches)
        if closest >= needed:
            return hits
        is_task = is_remark or (not asks(prompt) and is_action(prompt[:QUERY_CHARACTERS]))
        is_near_miss = closest >= min_cosine - NEAR and not is_task
        return self._on_a_closer_look(hits, prompt, needed) if is_near_miss else []

    def _leading(self, matches: list[Match]) -> list[Match]:
        """Documents use exact names, so keywords count for more here than among memories."""
        most = max((match.keyword for match in matches), default=0) or 1
        scores = {m.key: _score(m.cosine, m.keyword / most, m.coverage) for m in matches}
        leading = sorted(matches, key=lambda match: -scores[match.key])[: HITS * 4]
        for key, path in self._documents.paths_of([match.key for match in leading]).items():
            scores[key] *= DATED_WEIGHT if _RELEASE_NOTES.search(path) else 1
        return sorted(leading, key=lambda match: -scores[match.key])[:HITS]

    def _hit(self, match: Match) -> PassageHit | None:
        document = self._documents.document_of(match.key)  # empty if it has just been replaced
        passage = next((passage for passage in document if passage.key == match.key), None)
        return PassageHit(passage, document, match.cosine, match.coverage) if passage else None

    def _on_a_closer_look(
        self, hits: list[PassageHit], prompt: str, needed: float
    ) -> list[PassageHit]:
        """A passage on several things is far from a question about one. Try its sentences."""
        model, query = self._embedder.model, prompt[:QUERY_CHARACTERS]
        asked = set(terms(query))
        windows = [(hit, window) for hit in hits for window in _windows(hit.passage)]
        windows.sort(key=lambda pair: -len(asked.intersection(terms(pair[1]))))
        for hit, window in windows[:WINDOWS]:
            cosine = float(model.embed(window) @ model.embed_query(query)) if model else 0
            if cosine >= needed:
                return [replace(hit, cosine=cosine) if other is hit else other for other in hits]
        return []


def asks(prompt: str) -> bool:
    """Even with an order's verb, as in "Can I push a stylesheet?"."""
    is_one_question = prompt.rstrip().endswith("?") and prompt.lower().startswith("can i ")
    return is_one_question or is_question(prompt)


def _score(cosine: float | None, keyword: float, coverage: float) -> float:
    meaning = keyword / 2 if cosine is None else cosine
    return meaning + KEYWORD_WEIGHT * keyword + COVERAGE_WEIGHT * coverage


def _is_routine(prompt: str) -> bool:
    """Such as "go ahead and push the branch", which only resembles a guide for contributors."""
    return ROUTINE.issuperset(terms(prompt[:QUERY_CHARACTERS])) and not asks(prompt)


def _doubt(prompt: str, hits: list[PassageHit], size: int, is_remark: bool) -> float:
    """How much more cosine to ask for.

    The signs of a chance likeness are keywords that the passages lack, a name that their
    documents never use, and a prompt that is a remark on the work in hand.
    """
    lacking = 1 - max(hit.coverage for hit in hits)
    names = [name.lower() for name in _NAME.findall(prompt[:QUERY_CHARACTERS])]
    passages = (passage for hit in hits if names for passage in hit.document)
    text = "\n".join(f"{passage.breadcrumb} {passage.text}" for passage in passages).lower()
    is_elsewhere = bool(names) and not any(name.removesuffix("s") in text for name in names)
    return DOUBT * (lacking + is_elsewhere + is_remark) * min(1, math.log(size, DOUBTFUL_SIZE))


def _is_near(match: Match, min_cosine: float, floor: float) -> bool:
    if match.cosine is None:
        return match.keyword >= floor and (match.matched >= 2 or match.coverage >= COVERAGE)
    return match.cosine >= min_cosine / 2 or match.coverage >= COVERAGE


def _windows(passage: DocumentPassage) -> list[str]:
    """Its prose, a few sentences at a time, under its heading."""
    windows = [""]
    for sentence in sentences(_LINK_TARGET.sub("", passage.text)):
        if windows[-1] and len(windows[-1]) + len(sentence) > WINDOW_CHARACTERS:
            windows.append("")
        windows[-1] += f" {sentence.translate(_MARKUP)}"
    heading = passage.breadcrumb.rpartition(" > ")[2]
    return [" ".join(f"{heading}:{window}".split()) for window in windows]
