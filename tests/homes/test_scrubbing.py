"""Secrets that an earlier release stored are gone once its home has been opened."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from proxy.stores import Stores
from tests.homes.write import PROJECT
from tests.support.files import files_holding

SECRET = "zq8rtn4wlp2xab12"
LINE = f'The worker needs api_key: str = "{SECRET}" to start.'
PLANTED = {
    "memory.db": ("UPDATE memories SET text = :line, quote = :line",),
    "capture.db": ("UPDATE messages SET text = :line", "UPDATE sessions SET title = :line"),
    "compaction.db": ("INSERT INTO anchors VALUES ('s', '', '', json_array(:line), 0)",),
    "ledger.db": ("UPDATE events SET detail = :line",),
    "knowledge.db": ("UPDATE chunks SET text = :line", "UPDATE questions SET text = :line"),
}


@pytest.fixture
def stores(home, monkeypatch):
    shutil.copytree(Path(__file__).with_name("2"), home)
    monkeypatch.setenv("KILLICK_PROJECT_DIR", str(PROJECT))
    for name, statements in PLANTED.items():
        with closing(sqlite3.connect(home / name)) as connection, connection:
            for sql in statements:
                connection.execute(sql, {"line": LINE})
    assert sorted(files_holding(home, SECRET)) == sorted(PLANTED)
    return Stores(home)


def test_stored_secrets_are_scrubbed(stores, home, cli):
    for store in (stores.memories, stores.capture, stores.ledger, stores.compaction):
        store.database.query("SELECT 1")  # and each stays open, as in a running proxy
    stores.knowledge.db.query("SELECT 1")

    assert files_holding(home, SECRET) == []
    texts = {row["text"] for row in json.loads(cli("memory", "list", "--json").stdout)}
    assert texts == {"The worker needs api_key: str = [REDACTED] to start."}
    assert json.loads(cli("search", "worker", "--json").stdout)
