"""Which turns are about something that the conversation has left behind.

Each sentence of a prompt is a topic with the memory lifecycle. A later turn touches it by saying
much the same, by naming its subject, or by working on the same files. This is all derived from
the history, so a rewind or a fork needs no state.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain

from compaction.analysis.history import History, spoken
from killick_core.language.sentences import sentences
from killick_core.language.words import terms
from killick_core.memo import per_object
from killick_core.model import lifecycle
from killick_core.model.conversation import Message, Role
from killick_core.settings.memory import LifecycleSettings

MOST_SENTENCES = 40  # of one prompt
REPLY_CHARS = 2000
TITLE_CHARS = 120
RARE_TURNS = 3  # a subject word that more turns use tells nothing
TELLING_LENGTH = 5  # one shared word this long is a return to the subject
TELLING_SENTENCE = 5  # but only in a sentence of no more words than this
ASIDE_SHARE = 0.25
ASIDE_PACE = 3  # a turn that led to no work and shares few words with the rest fades faster

_ACKNOWLEDGES = re.compile(
    r"\W*(?:(?:ok(?:ay)?|sure|yes|right|thanks)\W+)?(?:understood|noted|got it|will do|agreed"
    r"|i(?:'ll| will| won't) (?:keep|remember|use|leave|avoid|stick|never|not|make sure|touch))\b",
    re.IGNORECASE,
)
# "your review", "the options you gave", "the earlier list"
_POINTER = re.compile(
    r"\b(?:your|earlier|previous|original) ((?:\w+ )?\w+)"
    r"|(\w+) (?:that )?you (?:\w+ed|gave|made|wrote|found|did|said)\b",
    re.IGNORECASE,
)

Terms = frozenset[str]


@dataclass(frozen=True)
class Topic:
    turn: int
    messages: range  # from its prompt to the next
    sentences: tuple[Terms, ...]
    asked: Terms
    answered: Terms
    title: Terms  # how its final reply opens
    files: frozenset[str]
    is_chat: bool  # no tool was called
    is_acknowledged: bool  # and the reply only took note
    subject: Terms = frozenset()  # the rare words that the prompt and the reply share
    own_words: Terms = frozenset()  # those of them that no other turn uses
    is_aside: bool = False  # a chat, and largely in such words
    is_dead: bool = False


def topics_of(history: History, rules: LifecycleSettings) -> list[Topic]:
    """One for each turn, in order."""
    spans = map(range, history.prompts, [*history.prompts[1:], len(history.messages)])
    turns = [_read(history, turn, span) for turn, span in enumerate(spans, start=1)]
    uses = Counter(chain.from_iterable(topic.asked | topic.answered for topic in turns))
    topics = []
    for topic in turns:
        shared = topic.asked & topic.answered
        own = frozenset(term for term in shared if uses[term] == 1)
        is_aside = topic.is_chat and bool(own) and len(own) >= ASIDE_SHARE * len(shared)
        subject = frozenset(term for term in shared if uses[term] <= RARE_TURNS)
        topic = replace(topic, subject=subject, own_words=own, is_aside=is_aside)
        is_live = _is_live(history, topic, turns, ASIDE_PACE if is_aside else 1, rules)
        topics.append(replace(topic, is_dead=not is_live))
    return topics


def returns_to(prompt: Message, topic: Topic, rules: LifecycleSettings) -> bool:
    """Whether the words of a later prompt are about this topic."""
    said, asked = _words_of(prompt)
    if asked.isdisjoint(topic.asked):
        return False
    if any(_names_subject(sentence, topic) for sentence in said):
        return True
    if len(asked) <= 2 and topic.is_chat and asked <= topic.asked & topic.answered:
        return True  # "more on that", however often it has come up
    pairs = ((new, old) for new in said for old in topic.sentences)
    return any(len(new & old) > 1 and lifecycle.touches(new, old, rules) for new, old in pairs)


def points_at(prompt: Message, topic: Topic) -> bool:
    """Whether a later prompt speaks of something that this turn asked for, or opened with."""
    return not _pointers_of(prompt).isdisjoint(topic.asked | topic.title)


@per_object
def _pointers_of(prompt: Message) -> Terms:
    found = _POINTER.findall(prompt.typed, 0, REPLY_CHARS)
    return frozenset(terms(" ".join(chain.from_iterable(found))))


def _names_subject(sentence: Terms, topic: Topic) -> bool:
    named = sentence & topic.subject
    is_telling = any(len(term) >= TELLING_LENGTH or not term.isascii() for term in named)
    return len(named) > 1 or (is_telling and len(sentence) <= TELLING_SENTENCE)


def _is_live(
    history: History, topic: Topic, turns: list[Topic], pace: int, rules: LifecycleSettings
) -> bool:
    """Looks back from the present for a touch, as far as one would still count."""
    now = len(turns)
    for later in reversed(turns[topic.turn - 1 :]):
        felt = now + (pace - 1) * max(0, now - later.turn - rules.fresh_turns)
        if not lifecycle.state_at(felt, topic.turn, later.turn, rules).is_live:
            return False
        prompt = history.messages[later.messages.start]
        if (
            later.turn == topic.turn
            or later.files & topic.files
            or returns_to(prompt, topic, rules)
        ):
            break
    return True


def _read(history: History, turn: int, span: range) -> Topic:
    messages = history.messages[span.start : span.stop]
    replies = [message for message in messages if message.role is Role.ASSISTANT]
    is_chat = not any(reply.calls for reply in replies)
    return Topic(
        turn,
        span,
        *_words_of(messages[0]),
        answered=frozenset().union(*map(_terms_of_reply, replies[:1] + replies[-1:])),
        title=frozenset().union(*map(_title_of, replies[-1:])),
        files=frozenset(path for step in history.steps_in(span) for path in step.files),
        is_chat=is_chat,
        is_acknowledged=is_chat and any(_ACKNOWLEDGES.match(spoken(r)) for r in replies[:1]),
    )


@per_object
def _words_of(prompt: Message) -> tuple[tuple[Terms, ...], Terms]:
    """Those of each sentence, and of all."""
    said = tuple(frozenset(terms(text)) for text in sentences(prompt.typed)[:MOST_SENTENCES])
    return said, frozenset[str]().union(*said)


@per_object
def _title_of(reply: Message) -> Terms:
    return frozenset(terms(spoken(reply)[:TITLE_CHARS]))


@per_object
def _terms_of_reply(reply: Message) -> Terms:
    return frozenset(terms(spoken(reply)[:REPLY_CHARS]))
