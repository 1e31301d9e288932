"""What is worth remembering of one utterance, decided without a model.

Only typed words are read, and the assistant's only when the user has just agreed to them.
"""

import re
from dataclasses import dataclass

from killick_core.language.sentences import sentences
from killick_core.language.statements import Kind, Statement, Strength, statements
from memory.learn.proposals import accepted
from memory.store.records import FADING_KINDS, Memory, Origin

# More prose than this is a brief or a pasted document, whose rules are for one task.
LONGEST_TYPED = 6000
LONGEST_WITH_LISTS = 1500
MOST = 8  # memories from one utterance

_LAYOUT = re.compile(r"(?m)^[ \t]*(?:#{1,6}|[-*•]|\d{1,2}[.)]) ")
_EXPLICIT = re.compile(
    r"(?i)\b(?:remember|from now on|going forward|for future reference|I (?:\w+ )?prefer"
    r"|we(?:['’]ve| have)? (?:decided|agreed|chosen?|settled on))\b|记住|我们决定"
)
# A harness's complaint about the form of a reply arrives in the user's role too.
_ABOUT_REPLY_FORMAT = re.compile(
    r"(?i)\b(?:triple backticks|tool calls?|your (?:last|previous) (?:response|reply|message))\b"
)
# Someone else's words: a text handed over to be worked on, or a paragraph that is reported.
_PASTED = re.compile(
    r"(?ims)^(?:please |can you |could you )*(?:translate|summari[sz]e|proofread|rephrase|reword"
    r"|reply to|respond to)\b[^\n:]{0,80}:\s.*"
    r"|(?<!\bI )(?<!\bwe )\b(?:says?|said|wrote|writes|reads):\s+.*?(?=\n\s*\n|\Z)"
)
_OFF_THE_RECORD = re.compile(
    r"(?im)(?<!\bI )(?<!\bwe )(?<!\byou )\b(?:don['’]?t|do not|no need to|never) "
    r"(?:(?:remember|memori[sz]e)\b|(?:save|store|record|note) (?:any of )?(?:this|that|it)"
    r"(?: (?:to|in) (?:your )?memory| down)?(?:,? please)? *(?:[:;,.!—–]|- |$))"
    r"|\boff the record\b"
)
_FENCE_LINE = re.compile(r"(?m)^[ \t]*(?:```|~~~)\w*[ \t]*$\n?")
_REQUEST_TO_REMEMBER = re.compile(
    r"(?i)^(?:(?:ok(?:ay)?|oh|and|also|so|btw|by the way|please|pls|one more thing|fyi)[ ,:]+)*"
    r"(?:(?:remember|note|(?:keep|bear) in mind|don'?t forget)"
    r"(?: that| this:|:|,|(?= (?:the|my|our) .* (?:is|are)\b))\s+)?"
)


@dataclass(frozen=True)
class Utterance:
    typed: str  # the user's own words
    project: str | None
    session: str
    agent: str
    at: float
    before: str = ""  # the assistant's text that they answer

    @property
    def is_off_the_record(self) -> bool:
        return any(map(_OFF_THE_RECORD.search, sentences(self.typed)))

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
    found = [
        utterance.memory(_wording(statement.text), statement.kind, Origin.STATED, statement.text)
        for statement in _worth_keeping(utterance.typed)[:MOST]
    ]
    if proposal := accepted(utterance.typed, utterance.before):
        text = proposal.replace("**", "")
        found.append(utterance.memory(text, Kind.DECISION, Origin.ACCEPTED, proposal))
    return [] if found and utterance.is_off_the_record else found


def is_reworded(memory: Memory) -> bool:
    """Whether its text is the model endpoint's account of what was said."""
    quote = memory.quote
    return bool(quote) and memory.text not in (quote, _wording(quote), quote.replace("**", ""))


def own_words(typed: str) -> str:
    """What may be learned from: not a pasted text, and of a brief only its explicit wording."""
    typed = _PASTED.sub(":", typed)
    said = sentences(typed)
    has_lists = len(_LAYOUT.findall(typed)) >= 3
    if sum(map(len, said)) > (LONGEST_WITH_LISTS if has_lists else LONGEST_TYPED):
        return "\n\n".join(filter(_EXPLICIT.search, said))
    return typed


def _worth_keeping(typed: str) -> list[Statement]:
    strong = (s for s in statements(own_words(typed)) if s.strength is Strength.STRONG)
    return [statement for statement in strong if not _ABOUT_REPLY_FORMAT.search(statement.text)]


def _wording(said: str) -> str:
    """On one line, unless it introduces lines of its own, such as commands."""
    text = _REQUEST_TO_REMEMBER.sub("", said.removeprefix("#").lstrip())
    if re.search(r":[ \t\r]*\n", said):
        return _FENCE_LINE.sub("", text).strip() or said
    return " ".join(text.split()) or said
