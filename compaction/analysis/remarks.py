"""What each sentence of a prompt is worth once the prompt itself is out of view.

People type little next to what tools print, and a rule can be phrased in any way. So the question
is what is safe to drop: pasted logs and code, and the request of a topic that has died.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby

from compaction.analysis.cache import per_text
from compaction.analysis.topics import Terms, Topic
from killick_core.language.sentences import sentences
from killick_core.language.statements import Strength, classify
from killick_core.language.words import containment, terms
from killick_core.memo import per_object
from killick_core.model.conversation import Message
from killick_core.model.tokens import count_tokens

GO_AHEAD = 14  # characters: "yes, do it"
SHORT_PROMPT = 600  # characters
SHORT_PARAGRAPH = 300
LONGEST_SENTENCE = 1200
ECHOED = 0.3  # of a sentence's words: the reply took it up
REPEATED = 0.5  # and was largely about it

_WONDERS = re.compile(
    r"\b(?:(?:tell|give|show|help|remind) me|explain|suggest|recommend|wonder(?:ing)?|curious"
    r"|any (?:tips|ideas?|advice)|how (?:to|do|long|much|many)|(?:write|draft) (?:me|an?))\b",
    re.IGNORECASE,
)
_RECURS = re.compile(
    r"\b(?:(?:before|after) (?:each|every|you)|(?:any|every) \w+ you)\b", re.IGNORECASE
)


class Rank(IntEnum):
    RULE = 0  # a decision, a preference or an instruction that stands alone
    POSTSCRIPT = 1  # tacked on to a prompt and not answered: a rule, as often as not
    CONSTRAINT = 2  # worded like a rule, though perhaps only for the task in hand
    REMARK = 3  # a short prompt, or what opens or closes a long one
    DETAIL = 4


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


def ranked(prompt: Message, topic: Topic, recent: bool) -> Iterator[tuple[Sentence, Rank | None]]:
    said = sentences_of(prompt)
    if not recent and len(prompt.typed) <= GO_AHEAD and not any(s.is_rule for s in said):
        return
    for _, group in groupby(said, key=lambda sentence: sentence.paragraph):
        paragraph = list(group)
        is_brief = sum(len(sentence.text) for sentence in paragraph) <= SHORT_PARAGRAPH
        is_last = paragraph[-1] is said[-1]
        is_postscript = is_brief and is_last and paragraph[0].paragraph > 0
        is_postscript = is_postscript and not _was_taken_up(paragraph, topic)
        may_die = topic.is_dead and not is_postscript
        gone = [sentence for sentence in paragraph if may_die and _died_with(topic, sentence, said)]
        # A rule's neighbours give its reason, or the thing that "it" stands for.
        lent = max((s.strength or 0 for s in paragraph if is_brief and s not in gone), default=0)
        for sentence in paragraph:
            strength = max(sentence.strength or 0, lent)
            if sentence in gone:
                yield sentence, None
            elif strength == Strength.STRONG:
                yield sentence, Rank.RULE
            elif is_postscript:
                yield sentence, Rank.POSTSCRIPT
            elif strength == Strength.PLAIN:
                yield sentence, Rank.CONSTRAINT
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
        is_main = topic.is_aside or sentence is questions[0]
        return is_echoed or (is_main and (echo > 0 or len(sentence.terms) < 3))
    # What leads up to a question is its setting, however like a rule it sounds.
    if sentence.is_rule:
        return is_echoed and (sentence.strength is Strength.PLAIN or echo >= REPEATED)
    return is_echoed or sentence.start < questions[0].start


def _was_taken_up(paragraph: list[Sentence], topic: Topic) -> bool:
    words = frozenset[str]().union(*(sentence.terms for sentence in paragraph))
    own = words & topic.own_words
    if not topic.is_aside or not own:
        return False
    # One word in common with a long reply may be chance.
    is_repeated = len(own) > 1 or containment(words, topic.answered) >= REPEATED
    return is_repeated or any(sentence.asks for sentence in paragraph)


def _is_echoed(sentence: Sentence, topic: Topic) -> bool:
    if topic.is_aside and not sentence.terms.isdisjoint(topic.own_words):
        return True
    is_request = topic.is_chat or not sentence.paragraph
    return is_request and containment(sentence.terms, topic.answered) >= ECHOED


@per_object
def sentences_of(prompt: Message) -> tuple[Sentence, ...]:
    found, end, paragraph = [], 0, 0
    for text in _said_in(prompt.typed):
        start = prompt.typed.find(text, end)
        paragraph += "\n\n" in prompt.typed[end:start]
        end = start + len(text)
        if len(text) <= LONGEST_SENTENCE:
            found.append(read_sentence(text, start, paragraph))
    return tuple(found)


def _said_in(typed: str) -> list[str]:
    """A short closing paragraph was typed by hand, however much it looks like code."""
    said = sentences(typed)
    closing = typed.rstrip().rpartition("\n\n")[2].rpartition("```")[2].strip()
    is_missed = not (said and said[-1] in closing)
    return [*said, closing] if is_missed and 0 < len(closing) <= SHORT_PARAGRAPH else said


def read_sentence(text: str, start: int, paragraph: int) -> Sentence:
    statement = classify(text)
    strength = statement.strength if statement else None
    if _RECURS.search(text):  # "Tell me before you delete a file" is no request for one thing
        strength, asks = strength or Strength.FAINT, False
    else:
        is_rule = (strength or 0) >= Strength.PLAIN
        asks = bool(_WONDERS.search(text)) or (not is_rule and ("?" in text or "？" in text))
    return Sentence(text, start, paragraph, terms_of(text), strength, count_tokens(text) + 2, asks)


@per_text(1)
def terms_of(text: str) -> Terms:
    return frozenset(terms(text))
