"""The user's own words, verbatim.

Rules go first, unless a later one overturned them. The rest follows while there is room.
"""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from math import inf

from compaction.analysis.history import History
from compaction.analysis.remarks import (
    Rank,
    Sentence,
    ranked,
    read_sentence,
    sentences_of,
    terms_of,
)
from compaction.analysis.topics import Terms, Topic
from compaction.context import Recollection
from compaction.draft import Draft
from killick_core.language.claims import supersedes
from killick_core.language.words import containment

SHARE = 0.06  # of the budget, for all but rules
RULES_SHARE = 0.5
RULES_FLOOR = 1500  # tokens: rules outrank even a tiny budget
RECENT_TURNS = 3
REMEMBERED = 0.7  # of a memory's words: the sentence states it

HEADING = (
    "[Killick kept these words that the user typed earlier, verbatim. They are not new "
    "requests, but the rules and decisions among them still hold.]"
)
_BULLET = re.compile(r"\n *(?:[-*•+]|\d+[.)]) +\Z")


@dataclass(frozen=True)
class Anchor:
    turn: int  # 0 for one from before the agent's own summary
    sentence: Sentence
    rank: Rank


def keep_anchors(draft: Draft) -> None:
    history = draft.history
    found = anchors_of(history, draft.topics, draft.context.recollection)
    prompts = (draft.messages[at] for at in history.prompts if _is_in_view(draft, at))
    in_view = {sentence.text for prompt in prompts for sentence in sentences_of(prompt)}
    first_turn = history.turn_of(draft.start - 1) + 1 if draft.start else 0
    waiting = [a for a in found if a.turn >= first_turn and a.sentence.text not in in_view]
    for_rules = max(draft.budget * RULES_SHARE, min(RULES_FLOOR, draft.context.room / 10))
    chosen = fitting(waiting, for_rules, min(draft.left, draft.budget * SHARE))
    # They stand where they were said, as far as prompts that are in view part them.
    shown = [turn for turn, at in enumerate(history.prompts, start=1) if _is_in_view(draft, at)]
    for _, group in groupby(chosen, key=lambda anchor: bisect(shown, anchor.turn)):
        said = list(group)
        at = max(draft.preface_at, history.prompts[said[0].turn - 1] if said[0].turn else 0)
        draft.add_note("anchors", "\n".join((HEADING, *_lines(said, history))), at)


def anchors_of(history: History, topics: list[Topic], known: Recollection) -> list[Anchor]:
    """In the order in which they were said."""
    remembered = [words for words in map(terms_of, known.decisions()) if len(words) > 1]
    anchors = [Anchor(0, read_sentence(text, 0, 0), Rank.RULE) for text in known.inherited]
    for topic in topics:
        prompt = history.messages[topic.messages.start]
        is_recent = len(topics) - topic.turn <= RECENT_TURNS
        for sentence, rank in ranked(prompt, topic, is_recent):
            if rank is not Rank.RULE and _states_any(sentence, remembered):
                rank = Rank.RULE
            if rank is not None:
                anchors.append(Anchor(topic.turn, sentence, rank))
    return _still_standing(anchors)


def fitting(anchors: list[Anchor], for_rules: float, for_the_rest: float) -> list[Anchor]:
    """The best that fit, in their order: by rank, and then the inherited and the newest."""
    chosen, spent = set[int](), 0
    priorities = [(anchor.rank, -(anchor.turn or inf)) for anchor in anchors]
    for at in sorted(range(len(anchors)), key=priorities.__getitem__):
        anchor = anchors[at]
        room = for_rules if anchor.rank <= Rank.CONSTRAINT else for_the_rest
        if spent + anchor.sentence.tokens <= room:
            spent += anchor.sentence.tokens
            chosen.add(at)
    return [anchors[at] for at in sorted(chosen)]


def _states_any(sentence: Sentence, remembered: list[Terms]) -> bool:
    related = (words for words in remembered if not words.isdisjoint(sentence.terms))
    return any(containment(words, sentence.terms) >= REMEMBERED for words in related)


def _still_standing(anchors: list[Anchor]) -> list[Anchor]:
    """Without those that the user said again later, or overturned."""
    standing: list[Anchor] = []
    seen: set[str] = set()
    rules: list[Anchor] = []
    for anchor in reversed(anchors):
        old = anchor.sentence
        rivals = (
            r.sentence for r in rules if r.turn > anchor.turn and r.sentence.terms & old.terms
        )
        if old.text in seen or (old.strength and any(supersedes(s.text, old.text) for s in rivals)):
            continue
        seen.add(old.text)
        standing.append(anchor)
        if anchor.rank is Rank.RULE or old.is_rule:
            rules.append(anchor)
    return standing[::-1]


def _is_in_view(draft: Draft, at: int) -> bool:
    parts = enumerate(draft.messages[at].parts)
    return all(draft.has((at, place)) for place, part in parts if getattr(part, "typed", ""))


def _lines(anchors: list[Anchor], history: History) -> Iterator[str]:
    for turn, group in groupby(anchors, key=lambda anchor: anchor.turn):
        said = [anchor.sentence for anchor in group]
        if turn:
            yield f"Turn {turn}: {_joined(said, history.messages[history.prompts[turn - 1]].typed)}"
        else:
            yield from (f"Earlier: {sentence.text}" for sentence in said)


def _joined(said: Iterable[Sentence], typed: str) -> str:
    """Neighbours keep the spacing and bullets between them. Any other gap is marked."""
    text, end = "", 0
    for sentence in said:
        gap = typed[end : sentence.start]
        bullet = "".join(_BULLET.findall(gap[-12:]))
        text += (gap if len(gap.strip()) <= 3 else f" […]{bullet or ' '}") + sentence.text
        end = sentence.start + len(sentence.text)
    return (text + (" […]" if typed[end:].strip() else "")).strip()
