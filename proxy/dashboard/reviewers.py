"""The browser tabs that may review memories.

The dashboard's token proves only that the home can be read, as an agent's shell can. Run at a
terminal, `killick dashboard` also issues an approval, which one tab exchanges for a key. Nothing
on disk gives away either.
"""

import secrets
from contextlib import AbstractContextManager
from pathlib import Path

from cachetools import TTLCache

from killick_core.errors import KillickError
from killick_core.model.conversation import Json
from memory.knowledge.trust import REVIEW_IN_DASHBOARD, Act, TrustLog, TrustRecord
from proxy.dashboard.query import Query

KEY_SECONDS = 12 * 3600


class Reviewers:
    def __init__(self, home: Path) -> None:
        self._log = TrustLog(home)
        self._people: TTLCache[str, str] = TTLCache(64, KEY_SECONDS)

    def admit(self, query: Query) -> Json:
        with self._log.claim(REVIEW_IN_DASHBOARD, query.get("approval", "")) as record:
            self._people[key := secrets.token_hex(16)] = record.who
        return {"reviewer": key}

    def approving(self, act: Act, key: str) -> AbstractContextManager[TrustRecord]:
        """Records the act under the name of the person who opened the tab."""
        if (who := self._people.get(key)) is None:
            raise KillickError(
                "reviewing needs your approval, which this tab does not have. Run `killick "
                "dashboard` in your own terminal to open one that does, or in the project run "
                f"`killick review {act.target} --{act.action}`."
            )
        return self._log.claim(act, self._log.issue(act, who, "dashboard"))
