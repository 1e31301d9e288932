"""Edits that providers have refused, so that Killick stopped making them."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from killick.doctor import Finding
from killick_core.local.database import DatabaseError
from receipts.ledger import DAY, Ledger
from receipts.reading import stopped_edits

RECENT_DAYS = 7


def check_edits(home: Path) -> Iterator[Finding]:
    # The check of the databases reports one that cannot be read.
    with suppress(DatabaseError), closing(Ledger(home)) as ledger:
        for detail, session in stopped_edits(ledger, time.time() - RECENT_DAYS * DAY).items():
            remedy = "Its calls go on without that, and a new conversation tries it again."
            yield Finding("edits", "warning", f"in session {session}, {detail}", remedy)
