"""The ledger, prices, the direct-cost model and the receipt."""
