"""What is worth remembering of one exchange, decided without a model.

Only typed words are read, and the assistant's only when the user has just agreed to them.
"""

import re
from dataclasses import dataclass

from killick.sentences import sentences
from killick.statements import LONGEST, Kind, Statement, Strength, statements
from killick.words import terms
from memory.records import FADING_KINDS, Memory, Origin

# Something this long is a brief or a pasted document, whose rules are for one task.
LONGEST_TYPED = 1500
MOST = 8  # memories from one exchange

_EXPLICIT = re.compile(
    r"(?i)\b(?:remember|from now on|going forward|for future reference|we(?:'ve| have)? "
    r"(?:decided|agreed)|I (?:\w+ )?prefer)\b"
)
# A harness's complaint about the form of a reply arrives in the user's role too.
_ABOUT_REPLY_FORMAT = re.compile(
    r"(?i)\b(?:triple backticks|tool calls?|your (?:last|previous) (?:response|reply|message))\b"
)
_REQUEST_TO_REMEMBER = re.compile(
    r"(?i)^\W*(?:(?:ok(?:ay)?|oh|and|also|so|btw|by the way|please|one more thing|fyi)\b[ ,:]*)*"
    r"(?:(?:please )?(?:remember|note|keep in mind|don'?t forget)(?: that| this:|:|,) +)?"
)
_ASSENT = re.compile(
    r"(?i)\W*(?:(?:yes|yeah|yep|yup|ok(?:ay)?|sure|agreed?|i agree|great|perfect|approved|lgtm"
    r"|(?:that )?(?:sounds|looks) (?:good|great|right)|(?:that )?makes sense|good (?:idea|call)"
    r"|(?:let'?s )?(?:do|go with) (?:it|that|this)|go ahead|go for it|please|thanks)\b\W*)+$"
)
_RESERVATION = re.compile(r"(?i)\b(?:but|instead|rather|however|except|no|not)\b|n't")
_PROPOSAL = re.compile(
    r"(?i)\b(?:I(?:'d| would)? (?:recommend|suggest|propose)|my recommendation(?: is|:)"
    r"|I(?:'d| would) (?:go with|use)|(?:I think )?we should|shall we)\b.{0,20}?"
    r"\b(?:us(?:e|ing)|adopt|switch|go(?:ing)? with|standardi[sz]|stor(?:e|ing)|keep)"
    r"|\bI(?:'d| would)? (?:go with|recommend|suggest) (?:\S+ ){1,3}(?:for|over|as|instead of)\b"
)
_POINTS_BACK = re.compile(r"(?i)\b(?:option|approach|above|below|this|these|those)\b|#\d")


@dataclass(frozen=True)
class Exchange:
    typed: str  # the user's own words
    project: str | None
    session: str
    agent: str
    at: float
    before: str = ""  # the assistant's text that they answer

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


def extract(exchange: Exchange) -> list[Memory]:
    is_long = len(exchange.typed) > LONGEST_TYPED
    kept = [s for s in statements(exchange.typed) if _is_worth_keeping(s, is_long)]
    found = [exchange.memory(_wording(s), s.kind, Origin.STATED, s.text) for s in kept[:MOST]]
    if proposal := _accepted(exchange):
        text = proposal.replace("**", "")
        found.append(exchange.memory(text, Kind.DECISION, Origin.ACCEPTED, proposal))
    return found


def agrees(typed: str) -> bool:
    """Whether a reply opens by agreeing, and takes none of it back."""
    opening = next(iter(sentences(typed[:300])), "")
    assents = len(opening) <= 80 and not opening.endswith("?") and _ASSENT.match(opening)
    return bool(assents) and not _RESERVATION.search(typed)


def _is_worth_keeping(statement: Statement, in_long_text: bool) -> bool:
    if statement.strength < Strength.STRONG or _ABOUT_REPLY_FORMAT.search(statement.text):
        return False
    return not in_long_text or bool(_EXPLICIT.search(statement.text))


def _wording(statement: Statement) -> str:
    return " ".join(_REQUEST_TO_REMEMBER.sub("", statement.text).split()) or statement.text


def _accepted(exchange: Exchange) -> str | None:
    """The one choice that the assistant put forward, if the user's reply opens by agreeing."""
    if not agrees(exchange.typed):
        return None
    proposals = [s for s in sentences(exchange.before[-LONGEST_TYPED:]) if _PROPOSAL.search(s)]
    if len(proposals) != 1:
        return None
    [proposal] = proposals
    stands_alone = len(terms(proposal)) >= 4 and not _POINTS_BACK.search(proposal)
    return proposal if stands_alone and len(proposal) <= LONGEST and proposal[-1] != ":" else None
