"""Stored text as a person is shown it: without colour codes or secrets."""

import re
import threading
from collections.abc import Iterable
from pathlib import Path

from cachetools import LRUCache, cached

from killick_core.fence import without_escapes
from killick_core.redact import REDACTED, redact, secrets_in, without
from proxy.store.originals import Originals

SHORTEST_START = 4  # characters of a secret that was cut off


class Redactor:
    """For some texts, and the originals that they lead to.

    Compaction may have kept a secret and left out the label that gives it away.
    """

    def __init__(self, home: Path, texts: Iterable[str]) -> None:
        self.references: set[str] = set()
        self._secrets: set[str] = set()
        for reference, original in Originals(home).listed_in("\n".join(texts)):
            self.references.add(reference)
            self._secrets |= _secrets_of(reference, original)

    def shown(self, text: str) -> str:
        text = without(self._secrets, redact(without_escapes(text)))
        return re.sub(r"(?m)^.*…", self._without_start, text) if self._secrets else text

    def _without_start(self, match: re.Match[str]) -> str:
        """A glimpse of an original may end in the middle of a secret."""
        line = match[0]
        for secret in self._secrets:
            if secret[:SHORTEST_START] in line:
                for length in range(min(len(secret), len(line)), SHORTEST_START - 1, -1):
                    line = line.replace(f"{secret[:length]}…", f"{REDACTED}…")
        return line


@cached(LRUCache(4096), key=lambda reference, original: reference, lock=threading.Lock())
def _secrets_of(reference: str, original: str) -> set[str]:
    return secrets_in(without_escapes(original))
