"""What a prompt takes back, as in "forget what I said about docstrings"."""

import re

from killick_core.language.claims import concerns
from killick_core.language.cues.english import OPENING
from killick_core.language.reading import read_claim
from killick_core.language.sentences import sentences
from killick_core.language.words import terms
from memory.store.memories import MemoryStore
from memory.store.records import Memory, Origin

MOST = 3  # if more memories are about a topic, it is not clear which are meant

_TOPIC = r"((?:(?! and | but | - )[^,;:—–?])+)"
_RULE = r"(?:rule|preference|instruction|convention|memory|note|decision)s?"
_PLEASE = r"(?:(?:can|could) you (?:please )?|you can )?"
_FORGET = rf"{_PLEASE}forget"
_DROP = rf"{_PLEASE}(?:forget|disregard|ignore|scrap|scratch|never ?mind)"
_WITHDRAWALS = [
    re.compile(rf"(?i){OPENING}{pattern}[,;:]?")
    for pattern in (
        rf"(?:{_DROP}|I take back) (?:about )?(?:what|everything|all|anything|the thing)(?: that)?"
        rf" (?:I|we)(?:['’]ve)? (?:said|told you|wrote|decided)(?: earlier| before| \w+day)?"
        rf" (?:about|on|regarding|re) {_TOPIC}",
        rf"{_DROP} (?:about )?(?:the|my|that|our) {_RULE} (?:about|on|against|that|to) {_TOPIC}",
        rf"{_FORGET} (?:about )?(?:the|my|that|our) {_TOPIC} {_RULE}\b",
        rf"{_PLEASE}(?:drop|remove|delete) (?:the|my|that|our) rule (?:about|against) {_TOPIC}",
        rf"{_PLEASE}(?:drop|scrap|scratch) (?:the|my|that|our) (?:no|never|always) {_TOPIC} rule\b",
        rf"{_FORGET} (?:that (?:I|we)|I (?:ever )?said) {_TOPIC}",
        rf"(?:the|my|our) {_TOPIC} {_RULE} (?:no longer applies|doesn['’]?t apply any ?more)",
    )
]
# These lift a ban, or a duty, without calling it a rule.
_PERMISSION = re.compile(
    rf"(?i){OPENING}(?:you (?:can|may) {_TOPIC} (?:again|from now on)"
    rf"|{_TOPIC} (?:is|are) allowed (?:now|again))(?=\W*$|,)"
)
_RELEASE = re.compile(
    rf"(?i){OPENING}(?:no need to|(?:you|we) (?:don['’]?t|do not) (?:need|have) to) {_TOPIC}"
    r" any ?more\b"
)
_JUST_SAID = re.compile(
    rf"(?i){OPENING}(?:forget (?:I said )?that|forget what I (?:just )?said|I take that back)"
    r"(?:,? please)?\W*$"
)
_FOR_A_WHILE = re.compile(
    r"(?i)\b(?:for (?:now|today|the moment|this\b|a \w+)|this (?:time|once)|here\b|temporarily)"
)
_NO_TOPIC = frozenset(terms("said told earlier yesterday using use never always prefer anymore"))


def withdrawn(
    store: MemoryStore, own: str, project: str, session: str, at: float, previous: str
) -> list[Memory]:
    """The memories that these words withdraw. `previous` is the prompt before them, if known."""
    said = _meant(own)
    topics = [set(terms(found[1])) - _NO_TOPIC for found in map(_withdrawal, said) if found]
    means_the_last = bool(previous and said and _JUST_SAID.match(said[0]))
    allowed, excused = _subjects(_PERMISSION, said), _subjects(_RELEASE, said)
    if not (any(topics) or means_the_last or allowed or excused):
        return []
    known = [m for m in store.memories(project) if is_personal(m) and (m.created_at or 0) <= at]
    meant = [m for m in known if means_the_last and m.session == session and m.source in previous]
    for topic in filter(None, topics):
        about = [m for m in known if topic <= set(terms(f"{m.text} {m.quote}"))]
        about = about if len(about) <= MOST else [m for m in about if m.session == session]
        meant += [m for m in about if len(about) <= MOST and m not in meant]
    for rule in (m for m in known if m.is_standing and m not in meant):
        lifted = allowed if read_claim(rule.text).negative else excused
        if any(concerns(subject, rule.text) for subject in lifted):
            meant.append(rule)
    return meant


def is_personal(memory: Memory) -> bool:
    """Whether a remark may withdraw it. What was pinned, imported or written up takes a command."""
    return not (
        memory.pinned or memory.deliberate or memory.rule or memory.origin is Origin.IMPORTED
    )


def without_withdrawals(own: str) -> str:
    """They name a rule, and must not be taken for saying it again."""
    for found in filter(None, map(_withdrawal, sentences(own))):
        own = own.replace(found[0], "", 1)
    return own


def _meant(own: str) -> list[str]:
    return [sentence for sentence in sentences(own) if not _FOR_A_WHILE.search(sentence)]


def _subjects(pattern: re.Pattern[str], said: list[str]) -> list[str]:
    return [found[found.lastindex or 0] for found in map(pattern.match, said) if found]


def _withdrawal(sentence: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.match(sentence) for pattern in _WITHDRAWALS)), None)
