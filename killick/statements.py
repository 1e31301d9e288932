"""Decisions, preferences and standing instructions in a person's words, found without a model.

A cue gives a sentence its kind and its greatest strength. The sentence is weakened if it is
hedged, asked, meant for the moment, or means nothing outside its conversation.
"""

import re
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import lru_cache

from killick import cues
from killick.sentences import BULLET, sentences
from killick.words import terms


class Kind(StrEnum):
    DECISION = "decision"
    PREFERENCE = "preference"
    INSTRUCTION = "instruction"  # a standing one
    NOTE = "note"  # something that the user asked to have remembered
    FACT = "fact"
    CONTEXT = "context"  # what this session is about


class Strength(IntEnum):
    FAINT = 1  # worded like a constraint, and probably about the task in hand
    PLAIN = 2  # holds for this conversation
    STRONG = 3  # stands alone, and is worth knowing in another session


@dataclass(frozen=True)
class Statement:
    text: str  # one sentence, verbatim
    kind: Kind
    strength: Strength


LONGEST = 400  # characters of a strong statement

# The first cue that matches counts.
_CUES = (
    (cues.NOTE, Kind.NOTE, Strength.STRONG),
    (cues.DECISION, Kind.DECISION, Strength.STRONG),
    (cues.INSTRUCTION, Kind.INSTRUCTION, Strength.STRONG),
    (cues.PREFERENCE, Kind.PREFERENCE, Strength.STRONG),
    (cues.FACT, Kind.FACT, Strength.STRONG),
    (cues.CONTEXT, Kind.CONTEXT, Strength.STRONG),
    (cues.PLAIN_PREFERENCE, Kind.PREFERENCE, Strength.PLAIN),
    (cues.PLAIN_DECISION, Kind.DECISION, Strength.PLAIN),
    (cues.PLAIN_INSTRUCTION, Kind.INSTRUCTION, Strength.PLAIN),
    (cues.FAINT, Kind.INSTRUCTION, Strength.FAINT),
)

_HEDGED = re.compile(
    r"\b(?:maybe|perhaps|probably|might|i guess|i wonder|not sure|what if|suppose|i thought)\b"
    r"|^\W*if\b"
)
_PASSING = re.compile(
    r"\b(?:for now|right now|yet|this time|this once|just now|for the moment|temporarily"
    r"|(?:this|that) (?:case|one|pr|change|task|commit|test|file|function|bug|session)\b"
    r"|(?:option|approach|number|step) (?:\d|[a-d]\b)|the (?:first|second|latter|former|above)"
    r"|your (?:suggestion|plan|idea|approach|proposal|recommendation)|when you'?re done|afterwards"
    r"|\b(?:it|but) (?:still )?(?:fail|crash|break)\w*)"
)
_POINTING = re.compile(
    r"\b(?:do|did|use|with|prefer|hate|keep|like|to|on|remember|note|for|is|was|about|of)"
    r" (?:it|this|that|these|those|them)\b(?! (?:project|repo|codebase|team|in mind)|:)"
    r"(?<!remember that)(?<!note that)"
)
_QUOTED = re.compile(r'"[^"]{25,}"|“[^”]{25,}”')
_REQUEST = re.compile(rf"{cues.OPENING}(?:can|could|would|will) you (?:please )?")
_POLITE = re.compile(rf"{_REQUEST.pattern}(?=always|never|remember that)")
_REMEMBER_THAT = re.compile(
    rf"{cues.OPENING}(?:remember (?:that|this|it)|keep (?:that|this) in mind)"
    r"(?: for (?:later|next time|the future))?(?:,? please)?[.!]*$"
)
_HEADINGS = (
    (re.compile(r"\b(?:remember|keep in mind)(?: th\w+(?: following| things)?)?:"), Kind.NOTE),
    (re.compile(r"(?:^|our |some |we(?:'ve| have)? )(?:decisions|decided|agreed):"), Kind.DECISION),
    (re.compile(r"\b(?:my|our) preferences:"), Kind.PREFERENCE),
    (re.compile(r"(?:(?:our|ground|house) (?:rules|conventions)|from now on):"), Kind.INSTRUCTION),
)
_READ = 2000  # characters of one sentence


@lru_cache(maxsize=256)
def statements(text: str) -> tuple[Statement, ...]:
    """What `text`, as a person typed it, lays down. In order, at most one for each sentence."""
    found: list[Statement | None] = []
    said = sentences(text)
    heading, end = None, 0
    for place, sentence in enumerate(said):
        gap = text[end : (start := text.index(sentence, end))]
        end = start + len(sentence)
        if "\n" in gap and not BULLET.match(gap.rpartition("\n")[2]):
            heading = None
        if place and _REMEMBER_THAT.match(_plain(sentence)):
            found[-1] = classify(said[place - 1], Kind.NOTE)
        found.append(classify(sentence, heading))
        if sentence.endswith(":"):
            heading = _announced(sentence)
    return tuple(filter(None, found))


def classify(sentence: str, announced: Kind | None = None) -> Statement | None:
    """`announced` is the kind that the words around a sentence give it, as a heading does."""
    plain = _plain(sentence)
    if request := _POLITE.match(plain):
        plain = plain[request.end() :].rstrip("?")
    cue = next((cue for cue in _CUES if cue[0].search(plain)), None)
    if announced:
        kind, strength = announced, Strength.STRONG
    elif cue:
        pattern, kind, strength = cue
        if not pattern.search(_QUOTED.sub("…", plain)):  # they are someone else's words
            strength = min(strength, Strength.PLAIN)
    else:
        return None
    if plain.rstrip("!.)\"' ").endswith(("?", "？")):
        is_request = _REQUEST.match(plain)
        strength = min(strength, Strength.PLAIN if is_request else Strength.FAINT)
    elif strength is Strength.STRONG and not _stands_alone(plain, kind):
        strength = Strength.PLAIN
    return Statement(sentence, kind, strength)


def _announced(heading: str) -> Kind | None:
    """The kind of the items under "Remember these:" or "Our conventions:"."""
    plain = _plain(heading)
    if len(plain) > 60 or "?" in plain:
        return None
    return next((kind for pattern, kind in _HEADINGS if pattern.search(plain)), None)


def _stands_alone(plain: str, kind: Kind) -> bool:
    informative = len(set(terms(plain)))
    if informative < 2 or len(plain) > LONGEST or plain.endswith(":"):
        return False
    if informative < 7 and _POINTING.search(plain):
        return False
    if kind in (Kind.NOTE, Kind.CONTEXT) and "remember to " not in plain:
        return True
    return not (_HEDGED.search(plain) or _PASSING.search(plain))


def _plain(sentence: str) -> str:
    """Lowercase, on one line, and of a very long sentence only the two ends."""
    if len(sentence) > _READ:
        sentence = f"{sentence[: _READ // 2]} … {sentence[-_READ // 2 :]}"
    return " ".join(sentence.lower().replace("’", "'").split())
