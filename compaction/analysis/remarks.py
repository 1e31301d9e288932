"""What each sentence of a prompt is worth once the prompt itself is out of view.

People type little next to what tools print, and a rule can be phrased in any way. So the question
is what is safe to drop: pasted logs and code, and the request of a topic that has died.
"""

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


class Rank(IntEnum):
    RULE = 0  # a decision, a preference or an instruction that stands alone
    POSTSCRIPT = 1  # tacked on to a prompt: a rule, as often as not
    CONSTRAINT = 2  # worded like a rule, though perhaps only for the task in hand
    REMARK = 3  # a short prompt, or what opens or closes a long one
    DETAIL = 4


@dataclass(frozen=True, eq=False)
class Sentence:
    text: str
    start: int  # in what was typed
    paragraph: int
    terms: Terms
    strength: Strength | None  # if it is worded as a rule
    tokens: int

    @property
    def is_rule(self) -> bool:
        return self.strength is not None

    @property
    def asks(self) -> bool:
        return "?" in self.text or "？" in self.text


def ranked(prompt: Message, topic: Topic, recent: bool) -> Iterator[tuple[Sentence, Rank | None]]:
    """The rank is None for a sentence that died with its topic."""
    said = sentences_of(prompt)
    if not recent and len(prompt.typed) <= GO_AHEAD and not any(s.is_rule for s in said):
        return
    for _, group in groupby(said, key=lambda sentence: sentence.paragraph):
        paragraph = list(group)
        is_brief = sum(len(sentence.text) for sentence in paragraph) <= SHORT_PARAGRAPH
        is_last = paragraph[-1] is said[-1]
        gone = [sentence for sentence in paragraph if _died_with(topic, sentence, said)]
        # A rule's neighbours give its reason, or the thing that "it" stands for.
        lent = max((s.strength or 0 for s in paragraph if is_brief and s not in gone), default=0)
        for sentence in paragraph:
            strength = max(sentence.strength or 0, lent)
            if sentence in gone:
                yield sentence, None
            elif strength == Strength.STRONG:
                yield sentence, Rank.RULE
            elif is_brief and is_last and sentence.paragraph:
                yield sentence, Rank.POSTSCRIPT
            elif strength:
                yield sentence, Rank.CONSTRAINT
            elif is_last or sentence is said[0] or len(prompt.typed) <= SHORT_PROMPT:
                yield sentence, Rank.REMARK
            else:
                yield sentence, Rank.DETAIL


def _died_with(topic: Topic, sentence: Sentence, said: tuple[Sentence, ...]) -> bool:
    """Whether it was the request, which the reply took up, and not something said in passing."""
    if not topic.is_dead or topic.is_acknowledged:
        return False
    # One word in common with the reply may be chance, in a rule or after the question.
    is_added = not sentence.asks and any(s.asks and s.start < sentence.start for s in said)
    if topic.is_aside and len(sentence.terms & topic.own_words) > (is_added or sentence.is_rule):
        return True
    is_opening = sentence is said[0] or (sentence.asks and not sentence.paragraph)
    if sentence.is_rule or not is_opening:
        return False
    is_bare_question = topic.is_chat and sentence.asks and len(sentence.terms) < 3  # "Any idea?"
    return is_bare_question or containment(sentence.terms, topic.answered) >= ECHOED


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
    return Sentence(text, start, paragraph, terms_of(text), strength, count_tokens(text) + 2)


@per_text(1)
def terms_of(text: str) -> Terms:
    return frozenset(terms(text))
