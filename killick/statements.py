"""Decisions, preferences and standing instructions in a person's words, found without a model.

A cue gives a sentence its kind and its greatest strength. The sentence is weakened if it is
hedged, asked, meant for the moment, or means nothing outside its conversation.
"""

import re
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import cached_property, lru_cache

from killick.cues import english, others
from killick.cues.english import OPENING
from killick.cues.typos import corrected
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


class _Cue:
    """A group of patterns, compiled when first needed because that is slow."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        self._patterns = patterns

    def is_in(self, plain: str) -> bool:
        opening, anywhere = self._compiled
        return bool(opening.match(plain) or anywhere.search(plain))

    @cached_property
    def _compiled(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        """Those that open a sentence are tried once, rather than at every character."""
        openers = [p.removeprefix(OPENING) for p in self._patterns if p.startswith(OPENING)]
        rest = [p for p in self._patterns if not p.startswith(OPENING)]
        opening, anywhere = ("|".join(patterns) or "(?!)" for patterns in (openers, rest))
        return re.compile(f"{OPENING}(?:{opening})"), re.compile(anywhere)


_SITUATED = _Cue(english.SITUATED + others.SITUATED)
_OUTRIGHT = {
    Kind.NOTE: _Cue(english.NOTE + others.NOTE),
    Kind.DECISION: _Cue(english.DECISION + others.DECISION),
    Kind.INSTRUCTION: _Cue(english.INSTRUCTION + others.INSTRUCTION),
    Kind.PREFERENCE: _Cue(english.PREFERENCE + others.PREFERENCE),
    Kind.CONTEXT: _Cue(english.CONTEXT),
}
_IMPLIED = {
    Kind.DECISION: _Cue(english.IMPLIED_DECISION + others.IMPLIED_DECISION),
    Kind.INSTRUCTION: _Cue(english.IMPLIED_INSTRUCTION + others.IMPLIED_INSTRUCTION),
    Kind.PREFERENCE: _Cue(english.IMPLIED_PREFERENCE),
    Kind.FACT: _Cue(english.FACT + others.FACT),
}
_PLAIN = {
    Kind.PREFERENCE: _Cue(english.PLAIN_PREFERENCE),
    Kind.DECISION: _Cue(english.PLAIN_DECISION),
    Kind.INSTRUCTION: _Cue(english.PLAIN_INSTRUCTION + others.PLAIN_INSTRUCTION),
}
_FAINT = {Kind.INSTRUCTION: _Cue(english.FAINT)}

_HEDGED = re.compile(
    r"\b(?:maybe|perhaps|probably|might|i guess|i think it|i wonder|not sure|what if|suppose"
    r"|i thought|i disagree)\b|^\W*if (?!you )|^(?:write|create|add|draft|explain|fix)\b.{0,200} "
    r"(?:that|where|why|saying) "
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
_REQUEST = re.compile(rf"{OPENING}(?:can|could|would|will) you (?:please )?")
_POLITE = re.compile(rf"{_REQUEST.pattern}(?=always|never|remember that)")
_REMEMBER_THAT = re.compile(
    rf"{OPENING}(?:remember (?:that|this|it)|keep (?:that|this) in mind)"
    r"(?: for (?:later|next time|the future))?(?:,? please)?[.!]*$"
)
_HEADINGS = (
    (re.compile(r"\b(?:remember|keep in mind)(?: th\w+(?: following| things)?)?:"), Kind.NOTE),
    (re.compile(r"\b(?:decisions(?: \w+){0,3}|decided|agreed(?: on)?):"), Kind.DECISION),
    (re.compile(r"\b(?:my|our) preferences:"), Kind.PREFERENCE),
    (re.compile(r"(?:(?:our|ground|house) rules|conventions|from now on):"), Kind.INSTRUCTION),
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
    cued = (announced, Strength.STRONG) if announced else _cued(plain)
    if cued is None:
        return None
    kind, strength = cued
    if plain.rstrip("!.)\"' ").endswith(("?", "？", "吗", "か。")):
        is_request = _REQUEST.match(plain)
        strength = min(strength, Strength.PLAIN if is_request else Strength.FAINT)
    elif strength is Strength.STRONG and not _stands_alone(plain, kind):
        strength = Strength.PLAIN
    return Statement(sentence, kind, strength)


def _cued(plain: str) -> tuple[Kind, Strength] | None:
    own = _QUOTED.sub("…", plain)  # the rest are someone else's words
    if kind := _first(_OUTRIGHT, own):
        return kind, Strength.STRONG
    if kind := _first(_IMPLIED, own):
        return kind, Strength.PLAIN if _SITUATED.is_in(own) else Strength.STRONG
    quoted = _first(_OUTRIGHT, plain) if own != plain else None
    if kind := quoted or _first(_PLAIN, plain):
        return kind, Strength.PLAIN
    return (kind, Strength.FAINT) if (kind := _first(_FAINT, plain)) else None


def _first(cues: dict[Kind, _Cue], plain: str) -> Kind | None:
    return next((kind for kind, cue in cues.items() if cue.is_in(plain)), None)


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
    """Lowercase, on one line, without typos, and of a very long sentence only the two ends."""
    if len(sentence) > _READ:
        sentence = f"{sentence[: _READ // 2]} … {sentence[-_READ // 2 :]}"
    return corrected(" ".join(sentence.lower().replace("’", "'").replace("**", "").split()))
