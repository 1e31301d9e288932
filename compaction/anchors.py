"""The user's own words, verbatim.

People type little next to what tools print, and a rule can be phrased in any way. So the question
is what is safe to drop: pasted logs and code, requests whose topic has died, and rules that a
later one overturned. The rest is ranked, in case it does not all fit.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby

from compaction.cache import per_object, per_text
from compaction.context import Recollection
from compaction.draft import Draft
from compaction.history import History
from compaction.topics import Terms, Topic
from killick.claims import supersedes
from killick.conversation import Message
from killick.sentences import sentences
from killick.statements import Strength, classify
from killick.tokens import count_tokens
from killick.words import containment, terms

SHARE = 0.12  # of the budget, for all but rules
RULES_SHARE = 0.5
RULES_FLOOR = 1000  # tokens: rules outrank even a tiny budget
RECENT_TURNS = 3
SHORT_PROMPT = 600  # characters
SHORT_PARAGRAPH = 300
LONGEST_SENTENCE = 1200
ECHOED = 0.3  # of a sentence's words: the reply took it up
REPEATED = 0.5  # and was largely about it
REMEMBERED = 0.7  # of a memory's words: the sentence states it

HEADING = (
    "[Killick kept these words of the user's from earlier turns, verbatim. They are not "
    "new requests, but the rules and decisions among them still hold.]"
)
_WONDERS = re.compile(
    r"\b(?:(?:tell|give|show|help|remind) me|explain|suggest|recommend|wonder(?:ing)?|curious"
    r"|any (?:tips|ideas?|advice)|how (?:to|do|long|much|many)|(?:write|draft) (?:me|an?))\b",
    re.IGNORECASE,
)


class Rank(IntEnum):
    RULE = 0  # a decision, a preference or a standing instruction
    POSTSCRIPT = 1  # tacked on to a prompt and not answered: a rule, as often as not
    REMARK = 2  # a short prompt, or what opens or closes a long one
    DETAIL = 3


@dataclass(frozen=True, eq=False)
class Sentence:
    text: str
    start: int  # in what was typed
    paragraph: int
    terms: Terms
    strength: Strength | None
    tokens: int
    asks: bool

    @property
    def is_rule(self) -> bool:
        return (self.strength or 0) >= Strength.PLAIN


@dataclass(frozen=True)
class Anchor:
    turn: int  # 0 for one from before the agent's own summary
    sentence: Sentence
    rank: Rank


def keep_anchors(draft: Draft) -> None:
    history = draft.history
    found = anchors_of(history, draft.topics, draft.context.recollection)
    in_view = {topic.turn for topic in draft.topics if _is_in_view(draft, topic.messages.start)}
    waiting = [anchor for anchor in found if anchor.turn not in in_view]
    for_rules = max(draft.budget * RULES_SHARE, min(RULES_FLOOR, draft.context.room / 10))
    chosen = fitting(waiting, for_rules, min(draft.left, draft.budget * SHARE))
    if chosen:
        draft.add_note("anchors", "\n".join((HEADING, *_lines(chosen, history))))


def anchors_of(history: History, topics: list[Topic], known: Recollection) -> list[Anchor]:
    """In the order in which they were said."""
    remembered = [words for words in map(_terms_of, known.decisions()) if len(words) > 1]
    anchors = [Anchor(0, _sentence(text, 0, 0), Rank.RULE) for text in known.inherited]
    for topic in topics:
        prompt = history.messages[topic.messages.start]
        is_recent = len(topics) - topic.turn <= RECENT_TURNS
        for sentence, rank in _ranked(prompt, topic, is_recent):
            if rank is not Rank.RULE and _states_any(sentence, remembered):
                rank = Rank.RULE
            if rank is not None:
                anchors.append(Anchor(topic.turn, sentence, rank))
    return _still_standing(anchors)


def fitting(anchors: list[Anchor], for_rules: float, for_the_rest: float) -> list[Anchor]:
    """The best that fit, in their order: firm rules first, and then the newest."""
    chosen, spent = set[int](), 0
    for at in sorted(range(len(anchors)), key=lambda at: _priority(anchors[at])):
        anchor = anchors[at]
        room = for_rules if anchor.rank <= Rank.POSTSCRIPT else for_the_rest
        if spent + anchor.sentence.tokens <= room:
            spent += anchor.sentence.tokens
            chosen.add(at)
    return [anchors[at] for at in sorted(chosen)]


def _priority(anchor: Anchor) -> tuple[int, bool, int]:
    is_firm = anchor.sentence.strength is Strength.STRONG or not anchor.turn
    return anchor.rank, not is_firm, -anchor.turn


def _ranked(prompt: Message, topic: Topic, recent: bool) -> Iterator[tuple[Sentence, Rank | None]]:
    said = _sentences_of(prompt)
    if not recent and len(topic.asked) < 2 and not any(sentence.is_rule for sentence in said):
        return  # "yes, do it"
    for _, group in groupby(said, key=lambda sentence: sentence.paragraph):
        paragraph = list(group)
        gone = [s for s in paragraph if topic.is_dead and _died_with(topic, s, said)]
        is_brief = sum(len(sentence.text) for sentence in paragraph) <= SHORT_PARAGRAPH
        is_last = paragraph[-1] is said[-1]
        # A rule's neighbours give its reason, or the thing that "it" stands for.
        has_rule = is_brief and any(s.is_rule and s not in gone for s in paragraph)
        for sentence in paragraph:
            if sentence in gone:
                yield sentence, None
            elif sentence.is_rule or has_rule:
                yield sentence, Rank.RULE
            elif is_brief and is_last and sentence.paragraph and not _is_echoed(sentence, topic):
                yield sentence, Rank.POSTSCRIPT
            elif is_last or sentence is said[0] or len(prompt.typed) <= SHORT_PROMPT:
                yield sentence, Rank.REMARK
            else:
                yield sentence, Rank.DETAIL


def _died_with(topic: Topic, sentence: Sentence, said: tuple[Sentence, ...]) -> bool:
    """Whether a sentence was part of the request, rather than something said in passing."""
    is_echoed = _is_echoed(sentence, topic)
    if not topic.is_chat or topic.is_acknowledged:
        if sentence.strength or topic.is_acknowledged:
            return False
        return is_echoed or (sentence.asks and not sentence.paragraph)
    questions = [other for other in said if other.asks]
    if not questions:
        return is_echoed and not sentence.is_rule
    echo = containment(sentence.terms, topic.answered)
    if sentence.start > questions[-1].start:
        return echo >= REPEATED if sentence.strength else is_echoed
    if sentence.asks:
        return is_echoed or topic.is_aside or sentence is questions[0]
    # What leads up to a question is its setting, however like a rule it sounds.
    if sentence.is_rule:
        return is_echoed and (sentence.strength is Strength.PLAIN or echo >= REPEATED)
    return is_echoed or sentence.start < questions[0].start


def _is_echoed(sentence: Sentence, topic: Topic) -> bool:
    if topic.is_aside and not sentence.terms.isdisjoint(topic.own_words):
        return True
    is_request = topic.is_chat or not sentence.paragraph
    return is_request and containment(sentence.terms, topic.answered) >= ECHOED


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
        if anchor.rank is Rank.RULE:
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
        text += (gap if len(gap.strip()) <= 3 else " […] ") + sentence.text
        end = sentence.start + len(sentence.text)
    return (text + (" […]" if typed[end:].strip() else "")).strip()


@per_object
def _sentences_of(prompt: Message) -> tuple[Sentence, ...]:
    found, end, paragraph = [], 0, 0
    for text in sentences(prompt.typed):
        start = prompt.typed.find(text, end)
        paragraph += "\n\n" in prompt.typed[end:start]
        end = start + len(text)
        if len(text) <= LONGEST_SENTENCE:
            found.append(_sentence(text, start, paragraph))
    return tuple(found)


def _sentence(text: str, start: int, paragraph: int) -> Sentence:
    statement = classify(text)
    strength = statement.strength if statement else None
    asks = bool(_WONDERS.search(text)) if strength and strength >= Strength.PLAIN else _asks(text)
    tokens = count_tokens(text) + 2
    return Sentence(text, start, paragraph, _terms_of(text), strength, tokens, asks)


def _asks(text: str) -> bool:
    return "?" in text or "？" in text or bool(_WONDERS.search(text))


@per_text(1)
def _terms_of(text: str) -> Terms:
    return frozenset(terms(text))
