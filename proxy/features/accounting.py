"""Every call goes into the ledger."""

import time
from pathlib import Path

from killick_core.model.call import Outcome
from killick_core.settings import Settings
from proxy.features import Feature
from receipts.bookkeeping import enter
from receipts.ledger import DAY, Ledger


class Accounting(Feature):
    def __init__(self, home: Path, settings: Settings) -> None:
        super().__init__(home, settings)
        self._ledger = Ledger(home)
        self._trimmed_at = time.time()

    def start(self) -> None:
        self._trim()

    def record(self, outcome: Outcome) -> None:
        enter(self._ledger, outcome)
        if time.time() > self._trimmed_at + DAY:
            self._trim()

    def _trim(self) -> None:
        self._trimmed_at = time.time()
        self._ledger.trim(before=self._trimmed_at - self.settings.receipts.detail_days * DAY)
