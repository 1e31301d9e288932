"""SQLite as every store uses it: private, in WAL mode, migrated, one connection per thread."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from killick_core.errors import KillickError
from killick_core.local.home import private_folder

Parameters = Sequence[Any] | Mapping[str, Any]

HURRIED_SECONDS = 0.25
_THREAD = threading.local()


def hurry() -> None:
    """An agent waits on this thread, so from now on it waits only briefly for any lock."""
    _THREAD.is_hurried = True


class DatabaseError(KillickError):
    """A database is locked, full, read-only, damaged or too new."""


class Database:
    """One file. `migrations` is a list of SQL scripts that only ever grows.

    The schema version is the number of scripts applied, kept in `PRAGMA user_version`.
    Nothing touches the disk until the first query.
    """

    def __init__(
        self,
        path: Path,
        migrations: Sequence[str],
        *,
        wait_seconds: float = 10,
        hurried_seconds: float = HURRIED_SECONDS,
    ) -> None:
        self.path = path
        self._migrations = migrations
        self._patient_seconds, self._hurried_seconds = wait_seconds, hurried_seconds
        self._local = threading.local()

    def query(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        with self._explained():
            return self._connection().execute(sql, parameters).fetchall()

    def first(self, sql: str, parameters: Parameters = ()) -> sqlite3.Row | None:
        return next(iter(self.query(sql, parameters)), None)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, holding the write lock. A nested one joins the outer one."""
        with self._explained():
            connection = self._connection()
            if connection.in_transaction:
                yield connection
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection

    @contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        """Change how long this thread waits for the write lock."""
        self.query(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
        try:
            yield
        finally:
            self.query(f"PRAGMA busy_timeout = {int(self._wait_seconds * 1000)}")

    def shrink(self) -> None:
        """Give freed pages back to the disk. This rewrites the file, and blocks its writers."""
        self.query("VACUUM")
        empty_journal(self.path)

    def close(self) -> None:
        """Close this thread's connection."""
        if connection := vars(self._local).pop("connection", None):
            connection.close()

    @property
    def _wait_seconds(self) -> float:
        return self._hurried_seconds if hasattr(_THREAD, "is_hurried") else self._patient_seconds

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            self._local.connection = self._open()
        connection: sqlite3.Connection = self._local.connection
        return connection

    def _open(self) -> sqlite3.Connection:
        private_folder(self.path.parent)
        if not self.path.exists():
            self._create_privately()
        connection = sqlite3.connect(self.path, self._wait_seconds, isolation_level=None)
        try:
            connection.row_factory = sqlite3.Row
            self._version(connection)
            self._use_wal(connection)
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA cache_size = -500")  # kB, for every thread and store
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")
            self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _create_privately(self) -> None:
        # SQLite gives its journal files the mode of the database. The lock keeps this from
        # closing a descriptor, and so dropping POSIX locks, under another thread's connection.
        with _CREATING:
            if not self.path.exists():
                self.path.touch(0o600)

    def _use_wal(self, connection: sqlite3.Connection) -> None:
        # Two processes that switch a new file at once get SQLITE_BUSY without waiting.
        give_up = time.monotonic() + self._wait_seconds
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > give_up:
                    raise
                time.sleep(0.01)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        if (found := self._version(connection)) == len(self._migrations):
            return
        from killick_core.redact import redact, redact_json

        # With these, a script can take out the secrets that an earlier release did not know.
        connection.create_function("redact", 1, redact)
        connection.create_function("redact_json", 1, lambda text: text and redact_json(text))
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for script in self._migrations[self._version(connection) :]:
                for statement in _statements(script):
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(self._migrations)}")
        if found:  # or the file would hold the old pages until the next checkpoint
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(self._migrations):
            raise DatabaseError(
                f"{self.path} was written by a newer Killick (schema {version}; this one reads "
                f"up to {len(self._migrations)}). Upgrade Killick to open it."
            )
        return version

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # the caller's doing, not the file's
        except sqlite3.DatabaseError as error:
            raise DatabaseError(f"cannot use {self.path}: {error}") from error
        except UnicodeEncodeError as error:  # such as a folder's name in another encoding
            raise KillickError(f"{error.object[:200]!a} is not valid UTF-8") from error
        except PermissionError as error:
            raise DatabaseError(f"cannot use {self.path}: {error.strerror}") from error


_CREATING = threading.Lock()


def empty_journal(path: Path, wait_seconds: float = 10) -> None:
    """Deleted rows are overwritten in a database, but their old pages stay in its journal."""
    try:
        with closing(sqlite3.connect(path, wait_seconds)) as connection:
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise DatabaseError(f"{path} is busy, so its journal still holds old text")
    except sqlite3.DatabaseError as error:
        raise DatabaseError(f"cannot use {path}: {error}") from error


def _statements(script: str) -> Iterator[str]:
    """Split a script, because `executescript` would commit the migration half-way."""
    statement = ""
    for piece in script.split(";"):
        statement += piece + ";"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
