"""Decisions, preferences and standing instructions in a person's words, found without a model.

A cue gives a sentence its kind and its greatest strength. The sentence is weakened if it is
hedged, asked, meant for the moment, or means nothing outside its conversation.
"""

import re
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import lru_cache

from killick.sentences import sentences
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

_LEAD_IN = (
    r"(?:(?:ok(?:ay)?|oh|ah|so|and|but|also|btw|by the way|please|pls|just|now|actually|well|hey"
    r"|yes|yeah|yep|no|nah|right|then|again|one more thing|important|ps|fyi)\b[\s,.!:-]*)*"
)
_OPENING = rf"^\W*{_LEAD_IN}"
_CLAUSE = rf"(?:^\W*|[,;:(—–] ?| - |\b(?:and|but|so|please) ){_LEAD_IN}"
_NOT = r"(?:don'?t|do not)"
_WE = r"(?:we|i|the team)(?:'ve|'re|'m|'ll| have| are| will| all| already| just| finally| now)*"
_VALUE = r"(?:\S*\d\d|`|\w+://|\S*\w[/_.]\w|[~.]?/\w)"

# The first cue that matches counts.
_CUES = (
    (
        Kind.NOTE,
        Strength.STRONG,
        rf"{_CLAUSE}(?:remember(?! (?:when|how|what|why)\b)|memori[sz]e|(?:keep|bear) in mind"
        rf"|{_NOT} forget(?! to)|make a note|note (?:that|for later)|note to self|heads[ -]up)\b"
        r"|\bfor (?:the record|future reference|next time)\b|\b(?:to|can you) remember(?: that|:)"
        r"|^(?:fyi|reminder|just so you know)\b"
        r"|记住|記住|请记得|覚えて|기억해|запомни"
        r"|\b(?:recuerda|merke? dir|souviens-toi|retiens|lembre)",
    ),
    (
        Kind.DECISION,
        Strength.STRONG,
        rf"\b{_WE} (?:decided|agreed|settled on|chose|chosen|picked|opted|standardi[sz]\w+"
        r"|went with|go(?:ing)? with|stick(?:ing)? (?:with|to)|(?:switch|migrat)(?:ed|ing)"
        r"|moved (?:\w+ ){0,3}(?:from|to)|no longer (?:use|support))\b"
        r"|\bwe(?:'ll| will|'re going to| are going to|'re gonna) (?:use|be using|keep|store)\b"
        r"|\blet'?s (?:go with|stick (?:with|to)|standardi[sz]e|settle on)\b"
        rf"|{_OPENING}(?:final )?(?:decision|decided)\b|\b(?:the|our|my) decision (?:is|was)\b"
        rf"|{_OPENING}(?:let'?s |we should )?(?:use|switch to) .*"
        r"(?:\binstead of\b|\brather than\b|, not\b|\beverywhere\b|\bfor (?:all|every|any)\b)"
        rf"|{_OPENING}(?:let'?s )?use (?!(?:the|an?|my|your|some)\b)(?:\S+ ){{1,3}}(?:for|as) \w"
        r"|我们决定|决定(?:使)?用|決定|ことにし|に決め|기로 (?:했|결정)|мы решили|\b(?:decidimos"
        r"|hemos decidido|(?:avons|on a) décidé|haben (?:uns .*)?(?:entschieden|beschlossen)"
        r"|abbiamo deciso)",
    ),
    (
        Kind.INSTRUCTION,
        Strength.STRONG,
        r"\b(?:from (?:now|here) on|going forward|in (?:the )?future,|as a rule|at all times"
        r"|under no circumstances|off[ -]limits|only ever|(?:whenever|every time|any ?time) you"
        r"|(?:our|the|house|team) (?:rule|convention|policy|standard)(?: here)?(?: is\b|:))"
        rf"|{_CLAUSE}(?:always|never(?! mind)|{_NOT} ever) (?!\w+(?:[^e]ed|[^s]s)\b|been|seen|the)"
        r"|\b(?:(?:you|we) (?:should|must|need to)|must|(?:sure|you) to|sure you) (?:always|never)"
        r"|\b(?:should always|we (?:always|never) (?!\w+ed\b|had|got|did|saw))"
        rf"|{_OPENING}(?:rule|convention|policy):"
        rf"|{_CLAUSE}{_NOT} (?:use|push|commit|touch|edit|modify|run|add|merge|deploy|delete) .*"
        r"(?:\b(?:any\w*|ever|directly|by hand|without|unless|because|belongs)\b|, (?:it|they)\b)"
        rf"|\b(?:all|every) (?:new )?(?:\w+ ){{1,3}}must\b|\bwe {_NOT} (?:use|allow|support)\b"
        r"|以后|从现在|永远不|一律|总是|始终|今後|必ず|絶対に|앞으로|항상|절대|всегда|никогда не"
        r"|\b(?:a partir de ahora|de ahora en adelante|désormais|à partir de maintenant|ab jetzt"
        r"|ab sofort|siempre|nunca|niemals|toujours|jamais|sempre)\b",
    ),
    (
        Kind.PREFERENCE,
        Strength.STRONG,
        r"\b(?:i|we)(?: \w+ly| always| much| do)? (?:prefer|hate|dislike|can'?t stand|favou?r)\b"
        r"|\bmy preference\b|\bnot a (?:big )?fan of\b|\bi (?:always|never|usually) (?:use|want)\b"
        rf"|{_OPENING}prefer |\bi like (?:my|to (?:keep|have|use))\b|\bi like .* (?:over|better)\b"
        r"|我(?:更|比较)?喜欢|我偏好|好みです|が好き|선호|предпочитаю|\b(?:prefiero|je préfère"
        r"|ich bevorzuge|prefiro|preferisco)",
    ),
    (
        Kind.FACT,
        Strength.STRONG,
        rf"{_OPENING}(?:(?:my|our) (?!(?:guess|point|question|concern|worry|bad|idea|plan)\b)"
        r"(?:[\w-]+ ){1,3}(?:is|are) (?!not|still|\w+ing\b|broken|wrong)(?:now )?(?:\S+ ?){1,4}$"
        r"|(?:we|(?:this|the|our) (?:project|repo|team|codebase)) (?:now |only )?"
        r"(?:uses?|deploys?|targets?|hosts?|runs? on)\b|we(?:'re| are) (?:now )?using\b"
        r"|(?:[\w-]+ ){1,5}(?:listens on|lives? (?:in|at|under)|(?:is|are) (?:now )?(?:hosted"
        rf"|deployed|stored|kept|owned|pinned) (?:on|in|at|to|by)|runs on (?:port )?{_VALUE})"
        r"|(?:[\w-]+ ){0,4}(?:port|url|host|hostname|endpoint|region|bucket|branch|version|limit"
        rf"|timeout|database|deadline) is (?:now |actually |at |on )?{_VALUE})",
    ),
    (
        Kind.CONTEXT,
        Strength.STRONG,
        rf"{_OPENING}(?:today )?(?:(?:i'?m|i am|we'?re|we are) (?:currently )?working on"
        r"|(?:the|our|my) (?:goal|aim|objective)(?: \w+)? is)\b",
    ),
    (
        Kind.PREFERENCE,
        Strength.PLAIN,
        rf"\b(?:i|we)(?:'d| would) (?:\w+ )?(?:rather|prefer)\b|\bi (?:{_NOT} )?like\b"
        rf"|\bi {_NOT} want\b|\bprefer(?:red|ably)\b",
    ),
    (
        Kind.DECISION,
        Strength.PLAIN,
        rf"{_CLAUSE}(?:let'?s (?:not|use|keep|drop|switch)|use|go with|stick (?:with|to))\b"
        r"|\b(?:decided|agreed|the plan is|it is,? then|is the way to go|we(?:'re| are) not)\b",
    ),
    (
        Kind.INSTRUCTION,
        Strength.PLAIN,
        rf"{_CLAUSE}(?:{_NOT}(?! (?:know|think|worry|see|understand))|avoid|stop \w+ing|no more"
        r"|make sure|be sure|ensure|only|keep(?! going)|leave|stay (?:out|away)|hands off"
        r"|ask (?:me )?(?:before|first)|check with me|before (?:you|\w+ing)|when(?:ever)? you)\b"
        r"|\b(?:must(?:n'?t)?|always|never|not allowed|forbidden|read-only|frozen|alone"
        r"|without (?:asking|my|checking|telling)|(?:should|may|can) not|shouldn'?t"
        r"|(?:has|have|needs?) to (?:stay|remain))\b|^no \w+(?: \w+)?[.!]"
        r"|不要|必须|禁止|别|ないで|하지 마|нельзя|\b(?:no uses|ne pas|bitte nicht)\b",
    ),
    (
        Kind.INSTRUCTION,
        Strength.FAINT,
        r"\b(?:should|(?:needs?|has|have) to|instead|rather than|i want|required?|important"
        r"|stays?|belongs?|owns|by design|on purpose|intentional(?:ly)?|deliberate(?:ly)?)\b",
    ),
)
_COMPILED = [(kind, strength, re.compile(cue)) for kind, strength, cue in _CUES]

_HEDGED = re.compile(
    r"\b(?:maybe|perhaps|probably|might|i guess|i wonder|not sure|what if|suppose|i thought)\b"
    r"|^\W*if\b"
)
_PASSING = re.compile(
    r"\b(?:for now|right now|yet|this time|this once|just now|for the moment|temporarily"
    r"|(?:this|that) (?:case|one|pr|change|task|commit|test|file|function|bug|session)"
    r"|(?:option|approach|number|step) (?:\d|[a-d]\b)|the (?:first|second|latter|former|above))"
)
_POINTING = re.compile(
    r"\b(?:do|did|use|with|prefer|hate|keep|like|to|on|remember|note|for|is|was|about|of)"
    r" (?:it|this|that|these|those|them)\b(?! (?:project|repo|codebase|team|in mind)|:)"
    r"(?<!remember that)(?<!note that)"
)
_QUOTED = re.compile(r'"[^"]{25,}"|“[^”]{25,}”')
_POLITE = re.compile(rf"{_OPENING}(?:can|could|would|will) you (?:please )?(?=always|never|rem)")


@lru_cache(maxsize=256)
def statements(text: str) -> tuple[Statement, ...]:
    """What `text`, as a person typed it, lays down. In order, at most one for each sentence."""
    return tuple(found for sentence in sentences(text) if (found := classify(sentence)))


def classify(sentence: str) -> Statement | None:
    plain = " ".join(sentence.lower().replace("’", "'").split())
    if request := _POLITE.match(plain):
        plain = plain[request.end() :].rstrip("?")
    cue = next((cue for cue in _COMPILED if cue[2].search(plain)), None)
    if cue is None:
        return None
    kind, strength, pattern = cue
    if plain.rstrip("!.)\"' ").endswith(("?", "？")):
        return Statement(sentence, kind, Strength.FAINT) if strength > Strength.FAINT else None
    if strength is Strength.STRONG:
        is_own = pattern.search(_QUOTED.sub("…", plain))
        if not (is_own and _stands_alone(plain, kind)):
            strength = Strength.PLAIN
    return Statement(sentence, kind, strength)


def _stands_alone(plain: str, kind: Kind) -> bool:
    informative = len(set(terms(plain)))
    if informative < 2 or len(plain) > LONGEST or plain.endswith(":"):
        return False
    if informative < 7 and _POINTING.search(plain):
        return False
    return kind in (Kind.NOTE, Kind.CONTEXT) or not (
        _HEDGED.search(plain) or _PASSING.search(plain)
    )
