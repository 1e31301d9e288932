"""Fixtures that fill the stores directly."""

import pytest

from memory.store.memories import MemoryStore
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


@pytest.fixture
def tie(home, project_dir):
    """Links a memory to a file, as an earlier session's edit would have."""
    from memory.knowledge.links import Links
    from memory.knowledge.store import KnowledgeStore

    links = Links(KnowledgeStore(home), str(project_dir))
    times = iter(range(1_790_000_000, 1_800_000_000))
    return lambda memory, path: links.add_edit(path, [memory], "earlier", next(times))


@pytest.fixture
def store(home):
    store = MemoryStore(home)
    yield store
    store.close()
