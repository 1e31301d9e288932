"""The chance that the agent will need a passage before it next turns to that file.

There are two reasons to need one. The agent may edit those lines, which a small logistic model
predicts; `benchmarks.replay.fit` derives its weights. Or it may simply still be thinking about
them, which no recording shows, so that part is a prior that fades with age.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import exp, log, log1p, sqrt

from compaction.excerpts import Excerpt
from compaction.history import History
from compaction.mentions import Way, mentions_in
from compaction.outputs import Kind, Passage, telling_lines
from compaction.weights import WEIGHTS
from killick.tools import Verb

ATTENTION_REPLIES = 40
HEAD_PASSAGES = 2  # where the imports are
# For each kind: the chance that a just-seen passage is still on the agent's mind, and the number
# of replies over which that fades.
ON_ITS_MIND = {
    Kind.CODE: (0.010, 2),
    Kind.DIFF: (0.010, 2),
    Kind.HITS: (0.010, 2),
    Kind.JSON: (0.020, 2),
    Kind.LOG: (0.010, 2),
    Kind.REPORT: (0.030, 8),
}
ERROR_FACTOR = 5
ENDING_FACTOR = 3

Signs = dict[str, float]


@dataclass
class _File:
    touched: int = 0  # the age of the latest step on it
    turn: int = 0
    read: int | None = None
    edits: list[int] = field(default_factory=list)
    written: set[str] = field(default_factory=set)


class Forecast:
    def __init__(self, history: History, excerpts: list[Excerpt]) -> None:
        self._history = history
        self._files = defaultdict[str, _File](_File)
        self._committed: int | None = None
        self._editing = 0.0
        self._read_steps()
        self._heat = {way: defaultdict[str, float](float) for way in Way}
        self._read_mentions()
        self._spread = Counter(n for e in excerpts for p in e.passages for n in p.names)

    def chances(self, excerpt: Excerpt) -> list[float]:
        """One for each passage."""
        start, fade = ON_ITS_MIND[excerpt.kind]
        count = len(excerpt.passages)
        lingering = start / (1 + excerpt.step.age / fade) ** 2 / sqrt(1 + count / 4)
        chances = [lingering * (ERROR_FACTOR if p.is_error else 1) for p in excerpt.passages]
        if excerpt.kind is Kind.LOG and chances:
            chances[-1] *= ENDING_FACTOR
        if excerpt.kind in (Kind.CODE, Kind.DIFF, Kind.HITS):
            shared = _score(self.signs_of_excerpt(excerpt))
            for at, signs in enumerate(self.signs_of_passages(excerpt)):
                chances[at] += _chance(shared + _score(signs))
        return chances

    def chance_of_call(self, excerpt: Excerpt) -> float:
        """That the lines which only the call shows will be edited again."""
        if not excerpt.written - excerpt.removed:
            return 0.0
        return _chance(_score(self.signs_of_excerpt(excerpt)) + _score(self.signs_of_call(excerpt)))

    def signs_of_excerpt(self, excerpt: Excerpt) -> Signs:
        step = excerpt.step
        path = next(iter(step.files), "")
        name = posixpath.basename(path)
        turn = self._history.turn_of(step.use.call_at[0])
        file = self._files.get(path) or _File(step.age, turn)
        return {
            "base": 1,
            "age": log1p(step.age),
            "search hits": excerpt.kind is Kind.HITS,
            "diff": excerpt.kind is Kind.DIFF,
            "through the shell": bool(step.command),
            "part of a file": any(action.partial for action in step.actions),
            "length of the read": log1p(len(excerpt.passages)),
            "outdated": excerpt.outdated,
            "read again since": file.read is not None and file.read < step.age,
            "replies since the file was touched": log1p(file.touched),
            "turns since the file was touched": log1p(len(self._history.prompts) - file.turn),
            "committed since": self._committed is not None and self._committed < file.touched,
            "file just touched": not file.touched,
            "file just edited": 0 in file.edits,
            "edits of the file": log1p(len(file.edits)),
            "file spoken of": self._warmth(name, Way.SAID, Way.TYPED),
            "file in a plan": self._warmth(name, Way.PLANNED),
            "file in output": self._warmth(name, Way.PRINTED),
            "pace of editing": log1p(self._editing),
            "no edit yet": not self._editing,
            "new prompt": bool(self._history.messages[-1].typed),
        }

    def signs_of_passages(self, excerpt: Excerpt) -> Iterator[Signs]:
        file = self._files.get(next(iter(excerpt.step.files), "")) or _File()
        from_top = excerpt.kind is Kind.CODE and (excerpt.first_line or 1) == 1
        for at, passage in enumerate(excerpt.passages):
            yield self._signs_of_text(passage) | {
                "top of the file": from_top and at < HEAD_PASSAGES,
                "written by the agent": not file.written.isdisjoint(passage.lines),
            }

    def signs_of_call(self, excerpt: Excerpt) -> Signs:
        return self._signs_of_text(excerpt.call) | {"only in a call": 1}

    def _signs_of_text(self, passage: Passage) -> Signs:
        return {
            "length": log(passage.tokens / 100),
            "names spoken of": self._focus(passage, Way.SAID, Way.TYPED, Way.PLANNED),
            "names used": self._focus(passage, Way.USED),
            "names written": self._focus(passage, Way.WRITTEN),
        }

    def _focus(self, passage: Passage, *ways: Way) -> float:
        """How much attention its names have had, a common name counting for less."""
        heats = (self._heat[way] for way in ways)
        warm = ((heat[name], name) for heat in heats for name in heat.keys() & passage.names)
        return log1p(3 * sum(heat / sqrt(self._spread[name] or 1) for heat, name in sorted(warm)))

    def _warmth(self, name: str, *ways: Way) -> float:
        return log1p(3 * sum(self._heat[way].get(name, 0) for way in ways))

    def _read_steps(self) -> None:
        for step in self._history.steps:
            for path in step.files:
                file = self._files[path]
                file.touched, file.turn = step.age, self._history.turn_of(step.use.call_at[0])
                file.read = step.age if Verb.READ in step.verbs else file.read
            for action in step.changes:
                self._files[action.path].edits.append(step.age)
                for _, new in action.replacements:
                    self._files[action.path].written |= telling_lines(new)
                self._editing += bool(action.replacements) / (1 + step.age / 10)
            if "git commit" in step.command:
                self._committed = step.age

    def _read_mentions(self) -> None:
        replies = self._history.replies
        start = replies[-ATTENTION_REPLIES] if len(replies) > ATTENTION_REPLIES else 0
        for at in range(start, len(self._history.messages)):
            age = self._history.age(at)
            for way, names in mentions_in(self._history.messages[at]):
                fading = 1 + age / (20 if way is Way.PLANNED else 2)
                weight = 1 / fading / (1 + len(names) / 30)
                heat = self._heat[way]
                for name in names:
                    heat[name] += weight


def _score(signs: Signs) -> float:
    return sum(WEIGHTS[sign] * value for sign, value in signs.items() if value)


def _chance(score: float) -> float:
    return 1 / (1 + exp(-max(score, -50)))
