"""The provider's own account of each call, against which the ledger is checked row by row."""

import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.soak.provider import OUTPUT_TOKENS, Call

PRICES = {"input": 2.0, "output": 10.0}  # dollars for a million tokens

_ROWS = """
    SELECT id, session, at, failed, fresh + cache_read + cache_write + cache_write_1h, output,
        cost, compactions
    FROM calls WHERE id > ? ORDER BY id
"""


@dataclass
class Entry:
    row: tuple[int, int, int, int]  # failed, tokens in, tokens out, billionths of a dollar
    excuse: str = ""  # why the ledger may lack it


class Books:
    def __init__(self, home: Path) -> None:
        self.totals = Counter[str]()
        self.faults: list[str] = []
        self._path = home / "ledger.db"
        self._open: dict[tuple[str, float], Entry] = {}
        self._last_id = 0
        self._compacted: set[str] = set()

    def enter(self, call: Call, excuse: str = "") -> Entry:
        cost = round(1000 * (call.tokens * PRICES["input"] + OUTPUT_TOKENS * PRICES["output"]))
        row = (0, call.tokens, OUTPUT_TOKENS, cost) if call.reply else (1, 0, 0, 0)
        self._open[call.session.id, call.session.clock] = entry = Entry(row, excuse)
        return entry

    def audit(self) -> None:
        """Match the new rows with the calls since the last audit. No call may be under way."""
        with closing(sqlite3.connect(f"file:{self._path}?mode=ro", 60, uri=True)) as ledger:
            rows = ledger.execute(_ROWS, [self._last_id]).fetchall()
        for number, session, at, *row, compactions in rows:
            self._last_id = number
            if compactions:
                self._compacted.add(session)
                self.totals["compactions"] += 1
                self.totals["compacted sessions"] = len(self._compacted)
            entry = self._open.pop((session, at), None)
            if entry and entry.row == tuple(row):
                self.totals["exact rows"] += 1
            else:
                self.faults.append(f"{session} at {at}: the ledger has {row}, for {entry}")
        for (session, at), entry in self._open.items():
            if entry.excuse:
                self.totals[f"no row: {entry.excuse}"] += 1
            else:
                self.faults.append(f"{session} at {at}: the ledger lacks {entry.row}")
        self._open.clear()
