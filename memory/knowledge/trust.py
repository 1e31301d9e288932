"""A person's approvals, and the record of what was done with them.

Nothing here is exported, and forgetting a session or a project leaves it alone.
"""

import hashlib
import hmac
import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

from killick_core.errors import KillickError
from killick_core.local.database import Database

APPROVAL_SECONDS = 15 * 60

MIGRATIONS = [
    """
    CREATE TABLE approvals (
        secret_sha256 TEXT PRIMARY KEY,
        act_sha256 TEXT NOT NULL,
        who TEXT NOT NULL,
        how TEXT NOT NULL,
        expires_at REAL NOT NULL
    );
    CREATE TABLE records (
        id INTEGER PRIMARY KEY,
        project TEXT NOT NULL,
        action TEXT NOT NULL,
        target TEXT NOT NULL,
        detail TEXT NOT NULL,
        who TEXT NOT NULL,
        at REAL NOT NULL,
        how TEXT NOT NULL,
        session TEXT NOT NULL,
        note TEXT NOT NULL
    );
    CREATE INDEX records_by_target ON records (project, target);
    """
]


@dataclass(frozen=True)
class Act:
    """What an approval is for, and the only thing that it is good for."""

    project_id: str
    action: str
    target: str
    detail: str = ""  # the answer, or the memory that takes the target's place


REVIEW_IN_DASHBOARD = Act("", "review in the dashboard", "")


@dataclass(frozen=True)
class TrustRecord:
    action: str
    target: str
    detail: str
    who: str
    at: float
    how: str  # "terminal", "dashboard", or "approval" when the person handed one to someone else
    session: str
    note: str


class TrustLog:
    def __init__(self, home: Path) -> None:
        self._db = Database(home / "trust.db", MIGRATIONS)

    def issue(self, act: Act, who: str, how: str) -> str:
        """A secret that allows `act` once. The caller has made sure that `who` is present."""
        secret, now = secrets.token_hex(16), time.time()
        with self._db.transaction() as db:
            db.execute("DELETE FROM approvals WHERE expires_at < ?", (now,))
            row = (_sha256(secret), _sha256(astuple(act)), who, how, now + APPROVAL_SECONDS)
            db.execute("INSERT INTO approvals VALUES (?, ?, ?, ?, ?)", row)
        return secret

    @contextmanager
    def claim(
        self, act: Act, secret: str, *, session: str = "", note: str = ""
    ) -> Iterator[TrustRecord]:
        """Spend an approval on the work in the block. If that raises, it is not spent."""
        offered, now = _sha256(secret.strip()), time.time()
        with self._db.transaction() as db:
            issued = db.execute(
                "SELECT * FROM approvals WHERE act_sha256 = ? AND expires_at >= ?",
                (_sha256(astuple(act)), now),
            )
            matches = [row for row in issued if hmac.compare_digest(row["secret_sha256"], offered)]
            if not matches:
                raise KillickError(
                    "that approval is used, expired, or for something else. The user can issue "
                    "one by running this command in a terminal, with --grant for --approval."
                )
            who, how = matches[0]["who"], matches[0]["how"]
            record = TrustRecord(act.action, act.target, act.detail, who, now, how, session, note)
            db.execute("DELETE FROM approvals WHERE secret_sha256 = ?", (offered,))
            db.execute(
                "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (act.project_id, *astuple(record)),
            )
            yield record

    def records(self, project_id: str, target: str | None = None) -> list[TrustRecord]:
        rows = self._db.query(
            "SELECT action, target, detail, who, at, how, session, note FROM records "
            "WHERE project = ? AND target = coalesce(?, target) ORDER BY id",
            (project_id, target),
        )
        return [TrustRecord(*row) for row in rows]


def _sha256(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
