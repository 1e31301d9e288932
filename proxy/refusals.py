"""Reading a provider's refusal: whether another request could fare better, and why."""

import re
from dataclasses import dataclass
from enum import Enum, auto

TOO_LARGE = 413
UNAUTHORISED = (401, 403)
REFUSING_STATUSES = (400, 422, TOO_LARGE, *UNAUTHORISED)  # others are about quota or the provider

# Some providers answer 400 to faults of the account, too.
_ACCOUNT = re.compile(
    r"api.?key|credential|authenticat|unauthori[sz]ed|credit balance|billing (?:account|details)"
    r"|quota|(?:usage|spend|rate).limit|budget.{0,12}exceeded|overloaded|location is not supported"
    r"|organi[sz]ation has been disabled",
    re.IGNORECASE,
)
# A refusal that points into the request may quote it, with any of those words.
_PLACE = re.compile(
    r"\b(?:messages|input|contents|system|tools)[.\[]\d|\"loc\"|\btool\b|\bfunction ['\\`]",
    re.IGNORECASE,
)
_SUBJECT = r"(?:prompt|context|input|request|payload|body|conversation|messages\b(?![.\[])|tokens?)"
_EXCESS = r"(?:too (?:long|large|big|many)|exceed|overflow|(?:longer|larger|greater) than|not fit)"
_SIZE = re.compile(
    rf"\b{_SUBJECT}[^\"]{{0,60}}{_EXCESS}|{_EXCESS}[^\"]{{0,40}}\b(?:context|tokens?)"
    r"|maximum (?:context|prompt|input) length|reduce the length of the messages",
    re.IGNORECASE,
)
_SIGNATURE = re.compile(
    r"signature.{0,120}thinking|thinking.{0,120}(?:signature|cannot be modified)", re.IGNORECASE
)
_NUMBER = r"(\d{1,3}(?:,\d{3})+|\d{4,9})"
_WINDOWS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf'"n_ctx": ?{_NUMBER}',
        rf"(?:>|\\u003e) {_NUMBER}",
        rf"(?:context (?:size|length|window)|prompt length|limit|maximum|allowed|at most)"
        rf"(?: is| of|:)? \(?{_NUMBER}",
    )
]


class RefusalCause(Enum):
    SIZE = auto()
    SIGNATURE = auto()  # thinking that was signed against another history
    ACCOUNT = auto()  # its credentials or its funds
    UNKNOWN = auto()


@dataclass(frozen=True)
class Refusal:
    cause: RefusalCause
    window: int | None = None  # in the provider's tokens, if it stated one


def read_refusal(status: int, body: bytes) -> Refusal | None:
    """None if no change to the request could help."""
    if status not in REFUSING_STATUSES:
        return None
    text = body[:8000].decode(errors="replace")
    blames_the_account = _ACCOUNT.search(text) and not _PLACE.search(text)
    if status in UNAUTHORISED or (status != TOO_LARGE and blames_the_account):
        return Refusal(RefusalCause.ACCOUNT)
    if status == TOO_LARGE or _SIZE.search(text):
        return Refusal(RefusalCause.SIZE, _window(text))
    return Refusal(RefusalCause.SIGNATURE if _SIGNATURE.search(text) else RefusalCause.UNKNOWN)


def _window(text: str) -> int | None:
    is_about_window = re.search("token|context", text, re.IGNORECASE) and "per min" not in text
    stated = next(filter(None, (pattern.search(text) for pattern in _WINDOWS)), None)
    return int(stated[1].replace(",", "")) if stated and is_about_window else None
