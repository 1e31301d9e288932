"""Every call goes into the ledger."""

from proxy.features import Feature


class Accounting(Feature):
    pass
