"""The windows that providers have stated in refusals, which a price list cannot know."""

import time
from contextlib import suppress

from killick_core.local.database import Database, DatabaseError
from killick_core.model.call import Call
from receipts.ledger import DAY

# A local server may come back with a larger window, and nothing would tell us.
LASTS_SECONDS = DAY


class Windows:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: dict[str, tuple[int, float]] = {}

    def of(self, call: Call) -> int | None:
        known = self._unsaved.get(call.model)
        with suppress(DatabaseError):  # reported when the plan is looked up
            sql = "SELECT tokens, at FROM windows WHERE model = ?"
            if not known and (row := self._database.first(sql, [call.model])):
                known = row["tokens"], row["at"]
        return known[0] if known and time.time() - known[1] < LASTS_SECONDS else None

    def learn(self, call: Call, tokens: int) -> None:
        known = self._unsaved[call.model] = (tokens, time.time())
        with suppress(DatabaseError):
            self._database.query("REPLACE INTO windows VALUES (?, ?, ?)", (call.model, *known))
            self._unsaved.pop(call.model, None)
