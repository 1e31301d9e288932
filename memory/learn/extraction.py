"""What is worth remembering of one utterance, decided without a model.

Only the user's own words are read, and the assistant's only when the user has just agreed to them.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from killick_core.language.statements import Kind, Statement, Strength, classify, statements
from memory.learn.own_words import own_words, plainly_meant
from memory.learn.proposals import accepted
from memory.learn.task_bound import is_task_bound
from memory.learn.withdrawals import without_withdrawals
from memory.store.records import FADING_KINDS, Memory, Origin

MOST = 8  # memories from one utterance

# A harness's complaint about the form of a reply arrives in the user's role too.
_ABOUT_REPLY_FORMAT = re.compile(
    r"(?i)\b(?:triple backticks|tool calls?|your (?:last|previous) (?:response|reply|message))\b"
)
# It hangs on another sentence, or asks for one piece of work.
_FRAGMENT = re.compile(
    r"(?i)^(?:\(|//|(?:which|because|or|whereas|otherwise|unless|for example)\b)"
    r"|^(?:it|they) (?:should|must|needs?|ha(?:s|ve) to)\b|\bthe (?:one|ones|same) here\b"
    r"|\band I(?: want|['’]d like) to\b"
    r"|^\W*let['’]?s (?:drop|do|add|remove|change|fix|put) (?:the|an?) "
)
# A "fact" that tells what happened, describes a line of code or argues for a change.
_REPORT = re.compile(r"(?i)\b(?:was|were|should|anyways?)\b|\w\(\)")
_ORDER = re.compile(r"(?i)\b(?:you (?:need to|have to|must|should)|must)\b")
_FENCE_LINE = re.compile(r"(?m)^[ \t]*(?:```|~~~)\w*[ \t]*$\n?")
_PREFACE = re.compile(
    r"(?i)^(?:(?:ok(?:ay)?|oh|and|also|so|btw|by the way|please|pls|one more thing|fyi)[ ,:]+"
    r"|(?:no|ugh|again|I(?:['’]ve)?(?: already)? told you(?: already| before)?)[,:!]+ )*"
    r"(?:(?:remember|note|(?:keep|bear) in mind|don'?t forget)"
    r"(?: that| this:|:|,|(?= (?:the|my|our) .* (?:is|are|runs|lives)\b))\s+)?"
)


@dataclass(frozen=True)
class Utterance:
    typed: str
    project: str | None
    session: str
    agent: str
    at: float
    before: str = ""  # the assistant's text that it answers

    @cached_property
    def own(self) -> str:
        return own_words(self.typed)

    def memory(self, text: str, kind: str, origin: Origin, quote: str = "") -> Memory:
        return Memory(
            text,
            self.project,
            kind,
            origin=origin,
            created_at=self.at,
            lasting=kind not in FADING_KINDS,
            session=self.session,
            session_only=kind == Kind.CONTEXT,
            agent=self.agent,
            quote="" if quote == text else quote,
        )


def extract(utterance: Utterance) -> list[Memory]:
    said = statements(plainly_meant(without_withdrawals(utterance.own)))
    found = [
        utterance.memory(wording(statement.text), _kind(statement), Origin.STATED, statement.text)
        for statement in filter(_is_worth_keeping, said)
        if not is_task_bound(statement.text, utterance.own)
    ][:MOST]
    if proposal := accepted(utterance.own, utterance.before):
        text = proposal.replace("**", "")
        found.append(utterance.memory(text, Kind.DECISION, Origin.ACCEPTED, proposal))
    return found


def is_reworded(memory: Memory) -> bool:
    """Whether its text is a model's account of what was said."""
    return bool(memory.quote) and _bare(memory.text) not in _bare(memory.quote)


def wording(said: str) -> str:
    """On one line, unless it introduces lines of its own, such as commands."""
    text = _PREFACE.sub("", said.removeprefix("#").lstrip())
    if re.search(r":[ \t\r]*\n", said):
        return _FENCE_LINE.sub("", text).strip() or said
    return " ".join(text.split()) or said


def _bare(text: str) -> str:
    return " ".join(_FENCE_LINE.sub("", text).replace("**", "").split())


def _is_worth_keeping(statement: Statement) -> bool:
    text = statement.text
    if statement.strength is not Strength.STRONG or _ABOUT_REPLY_FORMAT.search(text):
        return False
    return not _FRAGMENT.search(text) and not (statement.kind is Kind.FACT and _REPORT.search(text))


def _kind(statement: Statement) -> Kind:
    """A note that is really a rule, as "remember that we never squash" is, must reach the brief."""
    if statement.kind is not Kind.NOTE:
        return statement.kind
    text = wording(statement.text)
    inner = classify(text)
    if inner and inner.strength is Strength.STRONG and inner.kind in Memory.STANDING_KINDS:
        return inner.kind
    return Kind.INSTRUCTION if _ORDER.search(text) else Kind.NOTE
