"""The two refusals that an edit of ours can cause, and that Killick can repair."""

import re
from dataclasses import dataclass

_TOO_LONG = re.compile(
    r"prompt is too long|exceeds the context window|maximum context length|context_length_exceeded"
    r"|exceeds the maximum number of tokens|exceed context limit|input is too long"
    r"|exceeds the available context size|maximum prompt length is|exceeded model token limit"
    r"|context window exceeds limit|reduce the length of the messages",
    re.IGNORECASE,
)
_WINDOW = re.compile(r"(?:> |\\u003e |maximum \w+ length is |tokens allowed \()(\d{3,9})")
_SIGNATURE = re.compile(
    r"invalid `?signature`? in `?(?:redacted_)?thinking|thinking.{0,120}cannot be modified",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Refusal:
    too_long: bool  # otherwise a thinking signature
    window: int | None = None


def read_refusal(body: bytes) -> Refusal | None:
    text = body[:8000].decode(errors="replace")
    if _TOO_LONG.search(text):
        window = _WINDOW.search(text)
        return Refusal(too_long=True, window=int(window[1]) if window else None)
    return Refusal(too_long=False) if _SIGNATURE.search(text) else None
