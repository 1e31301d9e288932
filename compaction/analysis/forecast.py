"""The chance that the agent will need a passage before it next turns to that file.

There are two reasons to need one. The agent may edit those lines, which a small logistic model
predicts; `benchmarks.replay.fit` derives its weights. Or it may still be thinking about them,
which no recording shows, so that part is a prior: it fades with age and grows with mentions.
"""

import posixpath
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain
from math import exp, fsum, log, log1p, sqrt

from compaction.analysis.excerpts import Excerpt
from compaction.analysis.history import History
from compaction.analysis.mentions import Way, mentions_in
from compaction.analysis.names import PROSE
from compaction.analysis.outputs import Kind, Passage
from compaction.analysis.weights import WEIGHTS
from killick_core.agents.tools import Verb

ATTENTION_REPLIES = 30
FRESH_REPLIES = 8  # an edit of a file that was left alone for longer is made from memory
USUAL_RATE = 0.1  # of such edits, which is assumed at first
USUAL_EDITS = 5  # and counts for as much as this many
HEAD_PASSAGES = 2  # where the imports are
# For each kind: the chance that a just-seen passage is still on the agent's mind, and the number
# of replies after which a quarter of that is left.
ON_ITS_MIND = {
    Kind.CODE: (0.010, 2),
    Kind.DIFF: (0.015, 4),
    Kind.HITS: (0.015, 2),
    Kind.JSON: (0.020, 2),
    Kind.LOG: (0.015, 2),
    Kind.REPORT: (0.030, 10),
}
ERROR_FACTOR = 5
ENDING_FACTOR = 3
SPOKEN_OF = 0.005  # added for a passage whose names the user or the agent has just brought up

Signs = dict[str, float]


@dataclass
class _File:
    touched: int = 0  # the age of the latest step on it
    read: int | None = None  # and of the latest read
    edits: int = 0


class Forecast:
    def __init__(self, history: History, excerpts: list[Excerpt], turned_to: bool = False) -> None:
        """`turned_to` says that the agent has just shown a new interest in these files."""
        self._turned_to = turned_to
        self._since = history.since
        self._files = _files_of(history)
        self._habits = _habits_of(history)
        edits = (history.since(step) for step in reversed(history.steps) if step.changes)
        self._edited = next(edits, None)
        self._planned = _planned_in(history)
        commits = (
            history.since(step) for step in reversed(history.steps) if "git commit" in step.command
        )
        self._committed = next(commits, None)
        code = (excerpt for excerpt in excerpts if excerpt.kind is Kind.CODE)
        spread = Counter(chain.from_iterable(p.names for e in code for p in e.passages))
        self._written = _heat(history, spread, Way.WRITTEN)
        self._spoken = _heat(history, spread, Way.TYPED, Way.SAID)

    def chances(self, excerpt: Excerpt) -> list[float]:
        """One for each passage."""
        passages = excerpt.passages
        lingering = self._lingering(excerpt) / sqrt(1 + len(passages) / 4)
        chances = [lingering * (ERROR_FACTOR if p.is_error else 1) for p in passages]
        if excerpt.kind is Kind.LOG and chances:
            chances[-1] *= ENDING_FACTOR
        if excerpt.kind is Kind.CODE:
            shared = _score(self.signs_of_excerpt(excerpt))
            for at, passage in enumerate(passages):
                chances[at] += _chance(shared + _score(self.signs_of_passage(excerpt, at, passage)))
                chances[at] += SPOKEN_OF * _warmth(self._spoken, passage)
        return chances

    def at_best(self, excerpt: Excerpt) -> float:
        """About the most that a passage can rate, without the cost of cutting the text up."""
        return 1 if excerpt.kind is Kind.CODE else self._lingering(excerpt) * ERROR_FACTOR

    def _lingering(self, excerpt: Excerpt) -> float:
        start, fade = ON_ITS_MIND[excerpt.kind]
        return start / (1 + self._since(excerpt.step) / fade) ** 2

    def chance_of_call(self, excerpt: Excerpt) -> float:
        """That the lines which only the call shows will be edited again."""
        if not excerpt.written - excerpt.removed:
            return 0.0
        return _chance(_score(self.signs_of_excerpt(excerpt) | self.signs_of_call(excerpt)))

    def signs_of_excerpt(self, excerpt: Excerpt) -> Signs:
        step = excerpt.step
        path = next(iter(step.files), "")
        file = self._files.get(path) or _File(self._since(step))
        name = posixpath.basename(path)
        return {
            "base": 1,
            **self._habits,
            "replies since the file was touched": log1p(file.touched),
            "read again since": file.read is not None and file.read < self._since(step),
            "committed since": self._committed is not None and self._committed < file.touched,
            "edits of the file": log1p(file.edits),
            "passed over": not file.edits
            and self._edited is not None
            and self._edited < file.touched,
            "planned and not yet edited": not file.edits and name in self._planned,
            "read in part": any(action.partial for action in step.actions),
            "turned to, to read a part": self._turned_to and file.read == 0,
            "documentation": path.endswith(PROSE),
        }

    def signs_of_passage(self, excerpt: Excerpt, at: int, passage: Passage) -> Signs:
        return {
            "lines of substance": log1p(len(passage.lines)),
            "names written lately": _warmth(self._written, passage),
            "top of the file": at < HEAD_PASSAGES and (excerpt.first_line or 1) == 1,
        }

    def signs_of_call(self, excerpt: Excerpt) -> Signs:
        return self.signs_of_passage(excerpt, HEAD_PASSAGES, excerpt.call) | {"only in a call": 1}


def _files_of(history: History) -> dict[str, _File]:
    files = defaultdict[str, _File](_File)
    for step in history.steps:
        for path in step.files:
            files[path].touched = history.since(step)
            if Verb.READ in step.verbs:
                files[path].read = history.since(step)
        for action in step.changes:
            files[action.path].edits += 1
    return files


def _habits_of(history: History) -> Signs:
    """Some agents finish with a file and move on. Others come back and edit it from memory."""
    touched: dict[str, int] = {}
    from_memory = edits = by_shell = 0
    for step in history.steps:
        for action in step.changes:
            if action.replacements:
                edits += 1
                from_memory += step.clock - touched.get(action.path, step.clock) > FRESH_REPLIES
            else:
                by_shell += bool(step.command)
        touched.update(dict.fromkeys(step.files, step.clock))
    rate = (from_memory + USUAL_RATE * USUAL_EDITS) / (edits + USUAL_EDITS)
    return {
        "edits from memory": log(rate / USUAL_RATE),
        "edits only by shell": 0 if edits else log1p(by_shell),
    }


def _planned_in(history: History) -> set[str]:
    """The names in what the user asked for, and in the agent's plans."""
    mentions = chain.from_iterable(map(mentions_in, history.messages[history.horizon :]))
    return set[str]().union(*(names for way, names in mentions if way in (Way.TYPED, Way.PLANNED)))


def _heat(history: History, spread: Counter[str], *ways: Way) -> dict[str, float]:
    """How much each name has lately been mentioned. One that is in many passages tells less."""
    heat = defaultdict[str, float](float)
    start = history.replies[-ATTENTION_REPLIES] if history.replies[ATTENTION_REPLIES:] else 0
    for at in range(start, len(history.messages)):
        for way, names in mentions_in(history.messages[at]):
            if way in ways:
                weight = 1 / (1 + history.age(at) / 2) / (1 + len(names) / 30)
                for name in names:
                    heat[name] += weight / sqrt(spread[name] or 1)
    return heat


def _warmth(heat: dict[str, float], passage: Passage) -> float:
    return log1p(3 * fsum([heat[name] for name in passage.names if name in heat]))


def _score(signs: Signs) -> float:
    return sum([WEIGHTS[sign] * value for sign, value in signs.items()])


def _chance(score: float) -> float:
    return 1 / (1 + exp(-score))
