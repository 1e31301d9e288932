"""Fixtures for the ledger."""

import pytest

from receipts.ledger import Ledger
from tests.receipts.sessions import Session


@pytest.fixture
def ledger(home):
    ledger = Ledger(home)
    yield ledger
    ledger.close()


@pytest.fixture
def session(home):
    return Session(home)
