"""Decisions, preferences and standing instructions in a person's words, found without a model.

A cue gives a sentence its kind and its greatest strength. The sentence is weakened if it is
hedged, asked, meant for the moment, or means nothing outside its conversation.
"""

import re
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from functools import cached_property, lru_cache

from killick_core.language.cues import english, others
from killick_core.language.cues.english import OPENING
from killick_core.language.cues.typos import corrected
from killick_core.language.rivals import are_rival_tools
from killick_core.language.sentences import BULLET, sentences
from killick_core.language.words import terms


class Kind(StrEnum):
    DECISION = "decision"
    PREFERENCE = "preference"
    INSTRUCTION = "instruction"  # a standing one
    NOTE = "note"  # something that the user asked to have remembered
    FACT = "fact"
    CONTEXT = "context"  # what this session is about


class Strength(IntEnum):
    PLAIN = 1  # holds for this conversation
    STRONG = 2  # stands alone, and is worth knowing in another session


@dataclass(frozen=True)
class Statement:
    text: str  # verbatim: one sentence, or a note with the lines that it introduces
    kind: Kind
    strength: Strength


LONGEST = 400  # characters of a strong statement
LONGEST_NOTE = 2000


class _Cue:
    """A group of patterns, compiled when first needed because that is slow."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        self._patterns = patterns

    def find(self, plain: str) -> re.Match[str] | None:
        opening, anywhere = self._compiled
        return opening.match(plain) or anywhere.search(plain)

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
_PLAIN = {Kind.INSTRUCTION: _Cue(english.PLAIN_INSTRUCTION + others.PLAIN_INSTRUCTION)}

_HEDGED = re.compile(
    r"\b(?:maybe|perhaps|probably|might|i guess|i think it|i wonder|not sure|what if|suppose"
    r"|i thought|i disagree|i doubt|i'm (?:unsure|not convinced)|(?:i|we) (?:don'?t|do not|can'?t"
    r"|cannot) (?:think|believe|recall|remember))\b|^\W*if (?!you )"
    r"|^(?:write|create|add|draft|explain|fix)\b.{0,200} "
    r"(?:that|where|why|saying) "
)
_SHORT_WHILE = (
    r"(?:today|tonight|tomorrow|(?:this|the rest of (?:the|this)) (?:morning|afternoon|evening|day"
    r"|week(?:end)?|sprint|session|conversation|chat|run)|the next (?:\w+ )?(?:hour|day)s?)"
)
_LIMITED = re.compile(
    rf"\b(?:(?:only|just|for) {_SHORT_WHILE}|{_SHORT_WHILE} only|(?:just )?this once)\b(?!'s)"
)
_DATED = re.compile(
    rf"(?<!from )(?<!as of )(?<!starting )(?<!after )(?<!since )\b{_SHORT_WHILE}\b(?!'s)"
    r"|\b(?:until|till) (?:\w+day|noon|next week)\b|\bduring this\b"
)
_TAKEN = re.compile(rf"^{_SHORT_WHILE},? (?:we|i) (?:\w+ed|chose)\b|(?:ed|chose) {_SHORT_WHILE}")
_INQUIRY = re.compile(
    rf"{OPENING}(?:(?:tell|remind|show) me|(?:double[- ])?check|verify|confirm|find|search|look"
    r"|see|ask|explain|pretend|imagine|assume|let me know|(?!note)\w+ (?:that|if)) "
    r"(?!(?:\w+ )?(?:is|are|lives?|runs?|listens?)\b)"  # as in "search runs on port 7700"
)
_EMBEDDING = re.compile(r"\b(?:why|whether)\b")
_SUBJECT = re.compile(r"(?:we|i|it|the|team|our|my)\b")
_CLAUSE_END = re.compile(r"[,;:(—–…]| - |\b(?:and|but|so|beca\w+|since|as|then)\b")
# What may stand before the subject of a main clause. Other words may be "I doubt".
_BEFORE_SUBJECT = re.compile(
    rf"{OPENING}(?:(?:\w+ly|yesterday|today|earlier|here|last \w+|this \w+|note that|you know"
    r"|heads[ -]up|(?:like )?i said|(?:for|in|on|at|after|with|across|when \w+ing)"
    r"(?: (?!(?:if|that|wh\w+|how|case)\b)\S+){0,5}) ){0,2}$"
)
_PASSING = re.compile(
    r"\b(?:for now|right now|yet|this time|just now|for the moment|temporarily"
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
_THIS_NOT_THAT = re.compile(rf"{OPENING}(?:it'?s )?(\w+),? not (\w+)(?: here|,? please)?[.!]*$")
_QUOTED = re.compile(r'"[^"]{25,}"|“[^”]{25,}”')
_REQUEST = re.compile(rf"{OPENING}(?:can|could|would|will) you (?:please )?")
_POLITE = re.compile(rf"{_REQUEST.pattern}(?=always|never|remember that|stop \w+ing )")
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
# What a colon introduces: a fenced block, or the lines up to the next empty one.
_INTRODUCED = re.compile(r"(?s)\s*(```|~~~).*?(?:\1|\Z)|[ \t\r]*(?:\n[ \t]*\S[^\n]*)+")
_BARE_LIMIT = 30  # characters of a sentence that only says for how long
_READ = 2000  # characters of one sentence


@lru_cache(maxsize=256)
def statements(text: str) -> tuple[Statement, ...]:
    """What `text`, as a person typed it, lays down. In order, at most one for each sentence."""
    found: list[Statement | None] = []
    said = sentences(text)
    heading, end, taken = None, 0, 0
    for place, sentence in enumerate(said):
        gap = text[end : (start := text.index(sentence, end))]
        end = start + len(sentence)
        if start < taken:
            continue
        if "\n" in gap and not BULLET.match(gap.rpartition("\n")[2]):
            heading = None
        if place and _REMEMBER_THAT.match(_plain(sentence)):
            found[-1] = _noted(found[-1], said[place - 1])
        found.append(classify(sentence, heading))
        if sentence.endswith(":"):
            heading = _announced(sentence)
            if note := _with_its_lines(found[-1], text, end, is_heading=bool(heading)):
                found[-1], taken = note, start + len(note.text)
    most = Strength.PLAIN if any(map(_is_bare_limit, said)) else Strength.STRONG
    return tuple(replace(s, strength=min(s.strength, most)) for s in found if s)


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
        if not _REQUEST.match(plain):
            return None
        strength = Strength.PLAIN
    elif strength is Strength.STRONG and not _stands_alone(plain, kind):
        strength = Strength.PLAIN
    return Statement(sentence, kind, strength)


def is_outright(sentence: str) -> bool:
    """Whether it says that it lays something down, as "we decided" and "never" do."""
    return _first(_OUTRIGHT, _plain(sentence)) is not None


def _noted(statement: Statement | None, sentence: str) -> Statement | None:
    """The sentence before "Remember that.", unless it is part of a longer note."""
    is_longer = statement is not None and statement.text != sentence
    return statement if is_longer else classify(sentence, Kind.NOTE)


def _with_its_lines(
    opening: Statement | None, text: str, end: int, *, is_heading: bool
) -> Statement | None:
    """As in "Remember that the command is:". A heading's items are statements of their own."""
    if not opening or opening.kind is not Kind.NOTE:
        return None
    lines = _INTRODUCED.match(text, end, end + LONGEST_NOTE)
    if not lines or len(lines[0]) == LONGEST_NOTE or (is_heading and BULLET.match(lines[0])):
        return None
    whole = classify(opening.text + lines[0].rstrip(), Kind.NOTE)
    return whole if whole and whole.strength is Strength.STRONG else None


def _is_bare_limit(sentence: str) -> bool:
    """As in "Just for today.", which limits the sentences around it."""
    if len(sentence) > _BARE_LIMIT:
        return False
    rest, limits = _LIMITED.subn("", _plain(sentence))
    return bool(limits) and len(terms(rest)) <= 1


def _cued(plain: str) -> tuple[Kind, Strength] | None:
    own = _QUOTED.sub("…", plain)  # the rest are someone else's words
    for cues in (_OUTRIGHT, _IMPLIED):
        for cued, cue in cues.items():
            if found := cue.find(own):
                is_firm = cues is _OUTRIGHT or not _SITUATED.find(own)
                is_strong = is_firm and _is_asserted(found, cued)
                return cued, Strength.STRONG if is_strong else Strength.PLAIN
    if (choice := _THIS_NOT_THAT.match(plain)) and are_rival_tools(*choice.groups()):
        return Kind.INSTRUCTION, Strength.STRONG
    quoted = _first(_OUTRIGHT, plain) if own != plain else None
    return (kind, Strength.PLAIN) if (kind := quoted or _first(_PLAIN, plain)) else None


def _is_asserted(cue: re.Match[str], kind: Kind) -> bool:
    """Whether the cue is said, and not only talked about, as in "tell me why we chose Mongo"."""
    if kind is Kind.NOTE:
        return True
    plain = cue.string
    if _EMBEDDING.search(plain, 0, cue.end()):
        return False
    if kind in (Kind.FACT, Kind.DECISION) and not cue.start() and _INQUIRY.match(plain):
        return False
    if not _SUBJECT.match(cue[0]):
        return True
    return bool(_BEFORE_SUBJECT.match(_CLAUSE_END.split(plain[: cue.start()])[-1]))


def _first(cues: dict[Kind, _Cue], plain: str) -> Kind | None:
    return next((kind for kind, cue in cues.items() if cue.find(plain)), None)


def _announced(heading: str) -> Kind | None:
    """The kind of the items under "Remember these:" or "Our conventions:"."""
    plain = _plain(heading)
    if len(plain) > 60 or "?" in plain or _DATED.search(plain):
        return None
    return next((kind for pattern, kind in _HEADINGS if pattern.search(plain)), None)


def _stands_alone(plain: str, kind: Kind) -> bool:
    informative = len(set(terms(plain)))
    longest = LONGEST_NOTE if kind is Kind.NOTE else LONGEST
    if informative < 2 or len(plain) > longest or plain.endswith(":"):
        return False
    if informative < 7 and _POINTING.search(plain):
        return False
    if kind is Kind.CONTEXT:  # which lasts no longer than its session anyway
        return True
    if _LIMITED.search(plain):
        return False
    if kind is Kind.NOTE and "remember to " not in plain:
        return True
    # A decision can be taken today and last, but an order for today is over tomorrow.
    if _DATED.search(plain) and not (kind is Kind.DECISION and _TAKEN.search(plain)):
        return False
    return not (_HEDGED.search(plain) or _PASSING.search(plain))


def _plain(sentence: str) -> str:
    """Lowercase, on one line, without typos, and of a very long sentence only the two ends."""
    if len(sentence) > _READ:
        sentence = f"{sentence[: _READ // 2]} … {sentence[-_READ // 2 :]}"
    return corrected(" ".join(sentence.lower().replace("’", "'").replace("**", "").split()))
