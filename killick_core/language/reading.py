"""A statement read as a claim: something takes a value, perhaps in place of another.

Only what is known to be mere wording is dropped. Every other word and sign stays, in its order,
since "before", "from", "up" or ">=" may be all that tells two rules apart.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from killick_core.language.cues.english import SECOND_THOUGHTS
from killick_core.language.words import terms

Words = tuple[str, ...]

_CORRECTING = rf"{SECOND_THOUGHTS}|actually|correction|change of plans?"
_WE = r"(?:we|i|you|the team)(?:'ve|'re|'m|'ll|'d| have| has| are| will| all| just| now)*"
_PREAMBLE = re.compile(
    rf"(?i)(?:(?:{_CORRECTING}|ok(?:ay)?|oh|so|and|also|but|btw|by the way|fyi|please|now"
    r"|(?:no|wait|sorry|yes)(?=,)|from now on|going forward|for the record|let'?s(?: just)?"
    r"|(?:remember|note|keep in mind)(?: that| this:|(?=[:,]| (?:we|the|our|my) ))"
    rf"|(?:decision|update|rule)(?=:)|{_WE} (?:decided|agreed)(?: to| that|(?=:| the | our ))"
    r"|make sure (?:to|you))(?:[,:]? |(?<=:) ))*"
)
_REASON = re.compile(
    r"(?i)(?:,? (?:because|since|so that)|, (?:it|they|\w+ (?:is|was) (?:too|overkill)))\b"
    r"(?:[^.;]|\.(?! ))*"
)
_MOVED = r"(?:switch(?:ed|ing)|mov(?:ed|ing)|migrat(?:ed|ing)|changed|^switch)"
_THING = r"((?:(?!to |from )\S+ ){1,4}?)"
# Other ways of saying a thing, each with the usual one.
_REWORDINGS = [
    (re.compile(wording, re.IGNORECASE), usual)
    for wording, usual in (
        (r"现在|\b(?:jetzt|nun|ahora|agora|maintenant|adesso|теперь)\b", ""),
        (r",? (?:from now on|going forward)$", ""),
        (rf"^{_WE} ", ""),
        (r"^on ([a-z]\w+) (v?\d\S*)(?: now)?$", r"\1 version is \2"),
        (r"^(?:don'?t|do not|never) use ([^,;]+)[,;] (?:always )?use (.+)", r"use \2, not \1"),
        (r"^(?:keep|turn|leave|switch) (.+) on$|^turn on (.+)", r"enable \1\2"),
        (r"^(?:keep|turn|leave|switch) (.+) off$|^turn off (.+)", r"disable \1\2"),
        (rf"^{_MOVED} from (.+?) to (\S+)", r"use \2 instead of \1"),
        (rf"^{_MOVED} {_THING}from (.+?) to (.+)", r"use \3 instead of \2 for \1"),
        (rf"^{_MOVED} {_THING}to (.+)", r"use \2 for \1"),
        (rf"\b(?:has )?{_MOVED} (?:from \S+ )?to\b", "use"),
        (r"^replaced (.+?) with (\S+)", r"use \2 instead of \1"),
        (r"^(?:it'?s )?(\w+),? not (\w+)(?: here)?$", r"use \1, not \2"),
        (r"^(us(?:e|ing) \S+)(?: here)?,? not ", r"\1, not "),
        (r"^(prefer .+?) over ", r"\1 instead of "),
        (r"^(\w+) (?:now )?owns (.+)", r"\2 is owner=\1"),
        (r"^(?:hate|dislike|avoid(?: using)?|stop(?:ped)? using|no(?! longer)) ", "never use "),
        (r"^stop (?=\w+ing )", "never "),
        (r"\bdisable(d?)\b", r"not enable\1"),
        (r"\b(?:forbid|disallow)\b", "not allow"),
        (r"\bforbidden\b", "not allowed"),
        (r"\b(?:do|does)(?: not|n'?t)\b|\b(?:won't|will not|no longer|never)\b|n't\b", " not"),
        (r"不要|禁止", " not "),
    )
]
_REJECTED = re.compile(
    r"(?i)(?:\b(?:instead of|rather than|in place of)|(?:,|\band) not)"
    r" (.+?)(?= (?:for|in|when|as|on|if|unless)\b|[,;]|$)"
)
# A denial after one of these belongs to a condition or a second clause, not to the claim.
_MAIN_CLAUSE = re.compile(
    r"(?i).*?(?=\b(?:if|when|unless|until|while|that|which|who|where|and|but|or|for)\b|[,;]|$)"
)
_NOT = re.compile(r"(?i)\bnot\b(?! (?:always|only|all|every)\b)")
# The verbs that give something its value. Choosing is the plainest, and so has no name.
_SETTING = re.compile(
    r"(?i)(?:(?<!\S)(?:(?P<choosing>us(?:e|es|ing)|prefers?|chosen?|picked"
    r"|(?:decided|agreed|settled) on|(?:go|going|gone|went|stick|sticking) with)"
    r"|(?:(?:is|are) (?:now )?)?(?P<named>(?:listen|run|live|happen|deploy|expire)s?"
    r"(?= (?:on|in|at|to|after)\b)|targets?|(?:reply|answer|respond|hosted|stored|written)"
    r"(?= (?:on|in)\b))|is|are|be|ist|=)(?!\S)|(?P<chinese>改为|改成|改用|使用)|是)"
    r"(?: +(?:now|actually)\b)?(?: +(?:on|in|at|to) )?"
)
_SCOPE = re.compile(r"(?i) (?:(?:for|in|as) |(?=when ))")
_SPELLINGS = [
    (re.compile(spelling, re.IGNORECASE), usual)
    for spelling, usual in (
        (r"\b(snake|kebab)[_ -]case\b", r"\1case"),
        (r"\b(git(?:hub|lab)) (actions|ci)\b", r"\1\2"),
        (r"\b(postgres)ql\b|\b(mongo)db\b", r"\1\2"),
        (r"\bdb\b(?!/)", "database"),
        (r"(?<=\d) (?=(?:ms|seconds?|minutes?|hours?|days?|weeks?)\b)", ""),
    )
]
_FILLERS = """
    a an the our my your we always ever now just really please also must should anymore instead
"""
_IS_FILLER = frozenset(_FILLERS.split()).__contains__
_CORRECTION = re.compile(rf"(?i)\b(?:{_CORRECTING}|instead(?! of))\b|改[为成用]")
_MOVE = re.compile(rf"(?i)^(?:{_WE} )?(?:{_MOVED}|replaced) ")
_HAS_MOVED = re.compile(
    r"(?i)\b(?:moved|changed) (?:from \S+ )?to\b|\bis (?:now (?:on|at)\b|(?:on|at) .+ now$)"
)
_WITHDRAWAL = re.compile(r"(?i)\b(?:no longer|anymore|stopped using|stop \w+ing)\b")
_ADDITION = re.compile(r"(?i)\b(?:also|too|as well|another|additionally)\b")


@dataclass(frozen=True)
class Claim:
    about: Words  # its subject, and the scope after "for" or "in"
    verb: str
    value: Words
    rejected: Words
    reason: str
    negative: bool
    is_setting: bool  # its verb gives the subject a value
    is_correction: bool  # it says that it takes the place of something
    is_withdrawal: bool  # it says that something is over
    is_addition: bool
    is_relocation: bool  # it says that its subject is somewhere else now

    @property
    def gist(self) -> tuple[Words, str, Words]:
        return self.about, self.verb, self.value

    @property
    def said(self) -> set[str]:
        return {*self.about, self.verb, *self.value, *self.rejected, *terms(self.reason)} - {""}


@lru_cache(maxsize=4096)
def read_claim(text: str) -> Claim:
    text = " ".join(text.replace("’", "'").replace("**", "").removeprefix("#").split())
    text = re.sub(r"(?<=[^\s.!;。])[.!;。]{1,3}$", "", text)
    bare = _REASON.sub("", _PREAMBLE.sub("", text, count=1))
    said = _rewritten(bare, _REWORDINGS)
    rejected = " ".join(_REJECTED.findall(said))
    said, negative = _without_denial(_REJECTED.sub("", said))
    setting = _SETTING.search(said)
    subject, rest = (said[: setting.start()], said[setting.end() :]) if setting else ("", said)
    value, *scope = _SCOPE.split(rest, maxsplit=1)
    is_move = bool(_MOVE.match(bare))
    return Claim(
        claim_words(" ".join((subject, *scope))),
        _verb(setting),
        claim_words(value),
        claim_words(rejected),
        " ".join(_REASON.findall(text)),
        negative,
        is_setting=setting is not None,
        is_correction=is_move or bool(_CORRECTION.search(text)),
        is_withdrawal=is_move or bool((negative or rejected) and _WITHDRAWAL.search(bare)),
        is_addition=bool(_ADDITION.search(_REASON.sub("", text))),
        is_relocation=bool(_HAS_MOVED.search(bare)),
    )


def claim_words(text: str) -> Words:
    """Words are stemmed. Figures, paths, flags and signs stay as they are."""
    found = []
    for place, piece in enumerate(_rewritten(text, _SPELLINGS).split()):
        word = piece.lstrip("\"'`“(").rstrip("\"'`”).,:;") or piece
        if not word.startswith("-"):  # -d is not -D
            word = word.lower()
        if not _IS_FILLER(word) or (place and piece == "A"):  # as in "plan A"
            stems = terms(word) if word.isalpha() and word.isascii() else []
            found.append(stems[0] if stems else word)
    return tuple(found)


def _rewritten(text: str, rules: list[tuple[re.Pattern[str], str]]) -> str:
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return text


def _without_denial(said: str) -> tuple[str, bool]:
    """The claim as if it were asserted, and whether it is denied."""
    end = main.end() if (main := _MAIN_CLAUSE.match(said)) else 0
    asserted, denials = _NOT.subn("", said[:end])
    return " ".join(f"{asserted}{said[end:]}".split()), denials % 2 == 1


def _verb(setting: re.Match[str] | None) -> str:
    if not setting or setting["choosing"] or setting["chinese"]:
        return ""
    return "".join(claim_words(setting["named"] or "is"))
