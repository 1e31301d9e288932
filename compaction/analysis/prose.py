"""Shortening prose by whole sentences and whole list items."""

import re

from killick_core.language.sentences import BULLET, segments

GAP = "[…]"
SHORTEST = 16  # characters: "Perfect!" reports nothing
SEARCHED_CHARS = 4000

_NOT_A_SENTENCE = re.compile(r"\s*(?:```|~~~|[#|>]|[-*_─]{3})")
_ANNOUNCEMENT = re.compile(
    r"(?:(?:now|next|first|then|good|ok(?:ay)?|finally),? )*"
    r"(?:let me|let'?s|i'?ll|i will|i need to|i (?:now )?(?:have a|understand|see the issue))\b"
    r"|now (?:add|update|fix|run|create|write|check)\b",
    re.IGNORECASE,
)


def beginning(text: str, chars: int) -> str:
    """As much as fits, as it was written."""
    if len(text) <= chars:
        return text
    kept = ""
    for segment in segments(text[: 2 * chars])[:-1]:
        if len(kept) + len(segment) > chars:
            break
        kept += segment
    return f"{kept.rstrip()}\n{GAP}".lstrip()


def gist(reply: str, chars: int) -> str:
    """What a reply opens by reporting, on one line, without its cheers and announcements."""
    found = segments(reply[:SEARCHED_CHARS])
    whole = found if len(reply) <= SEARCHED_CHARS else found[:-1]
    said = [" ".join(s.replace("**", "").split()) for s in whole if not _NOT_A_SENTENCE.match(s)]
    said = [
        s for s in said if (len(s) >= SHORTEST or BULLET.match(s)) and not _ANNOUNCEMENT.match(s)
    ]
    taken: list[str] = []
    for sentence in said:
        if sum(map(len, taken)) + len(sentence) > (chars if taken else 2 * chars):
            break
        taken.append(sentence)
    while taken and taken[-1].endswith(":"):  # it introduces what did not fit
        taken.pop()
    return " ".join([*taken, GAP] if 0 < len(taken) < len(said) else taken)
