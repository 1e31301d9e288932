"""The chance that the agent will need a passage before it next turns to that file.

It may edit those lines, which is likeliest in a file that it has just read and not yet changed.
Or it may still be thinking about them: that fades with age, and grows with mentions.
"""

import posixpath
from collections import Counter, defaultdict
from itertools import chain
from math import fsum, log1p, sqrt

from compaction.analysis.excerpts import Excerpt
from compaction.analysis.history import History
from compaction.analysis.materials import latest_plan
from compaction.analysis.mentions import Way, mentions_in
from compaction.analysis.names import names_in
from compaction.analysis.outputs import OutputKind, Passage

ATTENTION_REPLIES = 30
EDITED = 0.015  # the chance for one line of a file that was just touched
IDLENESS = 0.75  # how fast that falls with the replies since
FINISHING = 0.4  # and with the edits that the file has had
NAMED = 2  # a factor for a file that the request or the plan names, until it is edited
OUTDATED = 0.5  # for a read that may no longer be true
LEFT_BEHIND = 0.5  # and for a file that the task in hand has neither touched nor named
# For each kind: the chance that a just-seen passage is still on the agent's mind, and the number
# of replies after which a quarter of that is left.
ON_ITS_MIND = {
    OutputKind.CODE: (0.010, 2),
    OutputKind.DIFF: (0.015, 6),
    OutputKind.HITS: (0.025, 5),
    OutputKind.JSON: (0.020, 2),
    OutputKind.LOG: (0.015, 2),
    OutputKind.REPORT: (0.030, 10),
}
ERROR_FACTOR = 5
ENDING_FACTOR = 3
SPOKEN_OF = 0.03  # added for a passage whose names the user or the agent has just brought up
ASKED_FOR = 0.1  # and for one that defines what the request or the plan names, in such a file


class Forecast:
    def __init__(self, history: History, excerpts: list[Excerpt]) -> None:
        self._since = history.since
        self._idle = {path: history.since(step) for step in history.steps for path in step.files}
        self._edits = Counter(action.path for step in history.steps for action in step.changes)
        plan, start = latest_plan(history), history.task_start()
        asked = (history.messages[at].typed for at in history.prompts if at >= start)
        self._task = "\n".join((*asked, plan.use.call.text if plan else ""))
        touched = (step.files for step in history.steps_in(range(start, len(history.messages))))
        self._in_task = frozenset(chain.from_iterable(touched))
        self._asked_for = frozenset(names_in(self._task))
        code = (excerpt for excerpt in excerpts if excerpt.kind is OutputKind.CODE)
        spread = Counter(chain.from_iterable(p.names for e in code for p in e.passages))
        self._written = _heat(history, spread, Way.WRITTEN)
        self._spoken = _heat(history, spread, Way.SAID)

    def chances(self, excerpt: Excerpt) -> list[float]:
        """One for each passage."""
        passages = excerpt.passages
        lingering = self._lingering(excerpt) / sqrt(1 + len(passages) / 4)
        chances = [lingering * (ERROR_FACTOR if p.is_error else 1) for p in passages]
        if excerpt.kind is OutputKind.LOG and chances:
            chances[-1] *= ENDING_FACTOR
        if excerpt.kind is OutputKind.CODE:
            of_file, is_due = self._chance_of_edit(excerpt), self._is_due(excerpt)
            for at, passage in enumerate(passages):
                chances[at] += of_file * self._pull(passage)
                chances[at] += SPOKEN_OF * log1p(_warmth(self._spoken, passage))
                chances[at] += ASKED_FOR * bool(is_due and passage.defines & self._asked_for)
        return chances

    def at_best(self, excerpt: Excerpt) -> float:
        """About the most that a passage can rate, without the cost of cutting the text up."""
        if excerpt.kind is OutputKind.CODE:
            return 1
        is_echo = excerpt.step.changes and not excerpt.step.command
        return 0 if is_echo else self._lingering(excerpt) * ERROR_FACTOR

    def chance_of_call(self, excerpt: Excerpt) -> float:
        """That the lines which only the call shows will be edited again."""
        if not excerpt.written - excerpt.removed:
            return 0.0
        return self._chance_of_edit(excerpt) * self._pull(excerpt.call)

    def _lingering(self, excerpt: Excerpt) -> float:
        start, fade = ON_ITS_MIND[excerpt.kind]
        return start / (1 + self._since(excerpt.step) / fade) ** 2

    def _chance_of_edit(self, excerpt: Excerpt) -> float:
        path = next(iter(excerpt.step.files), "")
        idle = self._idle.get(path, self._since(excerpt.step))
        chance = EDITED / (1 + idle) ** IDLENESS / (1 + self._edits[path]) ** FINISHING
        if self._is_due(excerpt):
            chance *= NAMED
        elif self._in_task and path not in self._in_task:
            chance *= LEFT_BEHIND
        return float(chance * (OUTDATED if excerpt.outdated else 1))

    def _is_due(self, excerpt: Excerpt) -> bool:
        unedited = (path for path in excerpt.step.files[:1] if not self._edits[path])
        return any(posixpath.basename(path) in self._task for path in unedited)

    def _pull(self, passage: Passage) -> float:
        """A longer passage draws more edits, as does one that shares names with recent ones."""
        return sqrt((1 + len(passage.lines)) * (1 + _warmth(self._written, passage)))


def _heat(history: History, spread: Counter[str], wanted: Way) -> dict[str, float]:
    """How much each name has lately been mentioned. One that is in many passages tells less."""
    heat = defaultdict[str, float](float)
    start = history.replies[-ATTENTION_REPLIES] if history.replies[ATTENTION_REPLIES:] else 0
    for at in range(start, len(history.messages)):
        for way, names in mentions_in(history.messages[at]):
            if way is wanted:
                weight = 1 / (1 + history.age(at) / 2) / (1 + len(names) / 30)
                for name in names:
                    heat[name] += weight / sqrt(spread[name] or 1)
    return heat


def _warmth(heat: dict[str, float], passage: Passage) -> float:
    return 3 * fsum([heat[name] for name in passage.names if name in heat])
