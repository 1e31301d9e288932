"""Removing secrets from text before it is stored or shared.

A secret is known by its own shape (`shapes`), by the command or call that takes it (`syntax`), by
a name on its line (`labels`), or by a name further away (`layouts`).
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from killick_core.redact import labels, layouts, shapes, syntax
from killick_core.redact.values import REDACTED, Span

__all__ = ["REDACTED", "redact", "redact_json", "secrets_in", "without"]

_FINDERS = (shapes.find, syntax.find, labels.find, layouts.find)
SHORTEST_KNOWN = 6  # characters: a shorter secret would also match ordinary words


def redact(text: str) -> str:
    """`text` with each key, token and password replaced by `[REDACTED]`. Idempotent."""
    while spans := list(_spans(text)):  # hiding one value can bring another next to its label
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        text = REDACTED.join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    return text


def redact_json(document: str) -> str:
    """The same for each string of a JSON document, which stays valid."""
    value = json.loads(document)
    return document if (cleaned := _cleaned(value)) == value else json.dumps(cleaned)


def secrets_in(text: str) -> set[str]:
    """The secrets themselves, line by line, to find them again in an excerpt that has no label."""
    lines = (line.strip(" \"'`\\") for a, b in _spans(text) for line in text[a:b].splitlines())
    return {line for line in lines if len(line) >= SHORTEST_KNOWN and "-----" not in line}


def without(secrets: Iterable[str], excerpt: str) -> str:
    """`excerpt` with these known secrets hidden."""
    for secret in sorted(secrets, key=len, reverse=True):
        excerpt = excerpt.replace(secret, REDACTED)
    return excerpt


def _spans(text: str) -> Iterator[Span]:
    """In order, and without overlaps."""
    lower = text.replace("İ", "i").lower()  # the one letter that would grow, and shift the rest
    found = (span for finder in _FINDERS for span in finder(text, lower))
    start = end = 0
    for first, last in sorted(span for span in found if REDACTED not in text[slice(*span)]):
        if first >= end:
            if end:
                yield start, end
            start = first
        end = max(end, last)
    if end:
        yield start, end


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _cleaned(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    return redact(value) if isinstance(value, str) else value
