import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from killick_core.local.database import Database, DatabaseError

FIRST = "CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('kept; whole');"
SECOND = "ALTER TABLE notes ADD COLUMN size; UPDATE notes SET size = length(text);"

# Migrates each file in a child that is killed at the statement that the file is named after.
KILLED_MIGRATIONS = """
import itertools, os, signal, sqlite3, sys
from pathlib import Path
from killick_core.local.database import Database

def connect_and_die(at, connect=sqlite3.connect):
    def patched(*arguments, **keywords):
        connection, counter = connect(*arguments, **keywords), itertools.count()
        connection.set_trace_callback(
            lambda sql: next(counter) == at and os.kill(os.getpid(), signal.SIGKILL)
        )
        return connection
    return patched

for path in Path(sys.argv[1]).glob("*.db"):
    if not os.fork():
        sqlite3.connect = connect_and_die(int(path.stem))
        Database(path, sys.argv[2:]).query("SELECT 1")
        os._exit(0)
    print(os.wait()[1])
"""


def test_a_migration_keeps_what_was_stored(tmp_path):
    Database(tmp_path / "a.db", [FIRST]).query("SELECT 1")

    row = Database(tmp_path / "a.db", [FIRST, SECOND]).first("SELECT * FROM notes")

    assert tuple(row) == ("kept; whole", 11)


def test_a_newer_schema_is_refused_and_left_alone(tmp_path):
    Database(tmp_path / "a.db", [FIRST, SECOND]).query("SELECT 1")

    with pytest.raises(DatabaseError, match=r"a\.db was written by a newer Killick \(schema 2"):
        Database(tmp_path / "a.db", [FIRST]).query("SELECT 1")
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)


def test_kill_9_at_every_statement_of_a_migration(tmp_path):
    paths = [tmp_path / f"{at}.db" for at in range(16)]
    for path in paths:
        old = Database(path, [FIRST])
        old.query("SELECT 1")
        old.close()

    command = [sys.executable, "-c", KILLED_MIGRATIONS, tmp_path, FIRST, SECOND]
    statuses = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert set(statuses) == {"9", "0"}  # the last files outlasted every statement
    for path in paths:
        rows = Database(path, [FIRST, SECOND]).query("SELECT * FROM notes")
        assert list(map(tuple, rows)) == [("kept; whole", 11)]


def test_a_failed_transaction_leaves_nothing(tmp_path):
    database = Database(tmp_path / "a.db", [FIRST])

    with pytest.raises(ZeroDivisionError), database.transaction():
        with database.transaction() as connection:
            connection.execute("DELETE FROM notes")
        _ = 1 / 0

    assert len(database.query("SELECT * FROM notes")) == 1


def test_a_name_that_is_not_utf8_is_refused_by_name(cli):
    assert r"'a\udcff' is not valid UTF-8" in cli("inspect", "--session", "a\udcff").stderr
