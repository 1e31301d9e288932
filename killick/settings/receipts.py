"""Settings of the ledger and prices."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReceiptSettings:
    pass
