"""An original, given back and entered in the ledger as a cost of having left it out."""

from pathlib import Path

from killick.project import current_project
from proxy.store.originals import excerpt, read_original
from receipts.entries import Event, Kind, Source
from receipts.ledger import Ledger

CHARS_PER_TOKEN = 4  # loading the tokenizer would take longer than all the rest


def expand(
    home: Path, reference: str, source: Source, grep: str | None = None, lines: str | None = None
) -> str:
    text = excerpt(read_original(home, reference), grep, lines)
    event = Event(
        Kind.EXPANSION,
        source,
        project=current_project().id,
        detail=reference,
        stored_tokens=len(text) // CHARS_PER_TOKEN,
    )
    Ledger(home, wait_seconds=1).note(event)
    return text
