"""Slips of the fingers in the words on which cues turn."""

import re
from collections.abc import Iterator

_WORDS = (
    "always",
    "never",
    "remember",
    "prefer",
    "decided",
    "instead",
    "forward",
    "avoid",
    "don't",
)


def _slips(word: str) -> Iterator[str]:
    """An inner letter dropped, doubled or swapped. The ends stay: "ever" and "refer" are words."""
    for at in range(1, len(word) - 1):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        yield before + after
        yield before + letter * 2 + after
        yield before + after[0] + letter + after[1:]


_MEANT = {slip: word for word in _WORDS for slip in _slips(word)} | {"alway": "always"}
_WORD = re.compile(r"[a-z']{4,}")


def corrected(text: str) -> str:
    return _WORD.sub(lambda word: _MEANT.get(word[0], word[0]), text)
