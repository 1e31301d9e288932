"""Hand-offs and failures, in `capture.db`. A session goes by the id that the proxy knows."""

import json
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from killick_core.fence import clip
from killick_core.redact import redact
from memory.brief.failures import Failure
from memory.brief.handoffs import Handoff, PastSession
from memory.brief.pitfalls import DAY, DAYS_IF_MET_AGAIN, Sighting
from memory.brief.reasons import Reason
from memory.capture.store import CaptureStore

KEPT_HANDOFFS = 100  # of one project
LONGEST = 400  # characters of a command


@dataclass(frozen=True)
class Witness:
    """The session that is being learned from."""

    session: str
    project: str
    agent: str
    branch: str
    at: float
    is_chat: bool = False  # a program without tools, of which only the latest call is kept


class BriefStore:
    def __init__(self, capture: CaptureStore) -> None:
        self._capture = capture
        self.database = capture.database

    def past_sessions(self, project: str, limit: int, *, chats: bool = False) -> list[PastSession]:
        """Newest first."""
        if not self._capture.exists:
            return []
        rows = self.database.query(
            """SELECT session, agent, branch, at, prompts, reply, files, todos, is_finished,
                session IN (SELECT id FROM sessions)
            FROM handoffs WHERE project = ? AND (? OR NOT is_chat) ORDER BY at DESC LIMIT ?""",
            (project, chats, limit),
        )
        return list(map(_past_session, rows))

    def sightings(self, project: str) -> list[Sighting]:
        if not self._capture.exists:
            return []
        rows = self.database.query(
            """SELECT session, at, reason, cause, command, error, instead, first
            FROM failures WHERE project = ? ORDER BY at, cause""",
            (project,),
        )
        return [Sighting(row[0], row[1], Failure(Reason(row[2]), *row[3:])) for row in rows]

    def save_handoff(self, witness: Witness, handoff: Handoff, *, is_whole: bool) -> None:
        """Unless it `is_whole`, its first prompt has been dropped, and the stored one stays."""
        lists = {k: json.dumps(v) for k, v in vars(handoff).items() if isinstance(v, tuple)}
        values = vars(witness) | vars(handoff) | lists | {"whole": is_whole}
        with self.database.transaction() as connection:
            if self._is_refused(witness):
                return
            connection.execute(
                """INSERT INTO handoffs VALUES (:session, :project, :agent, :branch, :at, :is_chat,
                    :prompts, :reply, :files, :todos, :is_finished)
                ON CONFLICT (session) DO UPDATE SET
                    branch = iif(:branch = '', branch, :branch), at = :at, reply = :reply,
                    files = iif(:files = '[]', files, :files), todos = :todos, is_chat = :is_chat,
                    is_finished = :is_finished,
                    prompts = iif(:whole, :prompts, json_array(
                        json_extract(prompts, '$[0]'), json_extract(:prompts, '$[#-1]')))
                WHERE :at >= at""",
                values,
            )
            connection.execute(
                f"""DELETE FROM handoffs WHERE session IN (
                    SELECT session FROM handoffs WHERE project = :project AND is_chat = :is_chat
                    ORDER BY at DESC LIMIT -1 OFFSET iif(:is_chat, 1, {KEPT_HANDOFFS}))""",
                values,
            )

    def save_failures(self, witness: Witness, failures: Sequence[Failure]) -> None:
        """A fix that is known stays."""
        texts = ({k: clip(redact(text), LONGEST) for k, text in vars(f).items()} for f in failures)
        with self.database.transaction() as connection:
            if self._is_refused(witness):
                return
            connection.executemany(
                """INSERT INTO failures VALUES (:session, :project, :at, :reason, :cause, :command,
                    :error, :instead, :first)
                ON CONFLICT (session, cause) DO UPDATE SET
                    command = :command, error = :error, instead = :instead, first = :first
                WHERE :instead != '' OR :first != ''""",
                [vars(witness) | failure for failure in texts],
            )
            sql = "DELETE FROM failures WHERE project = ? AND at < ?"
            connection.execute(sql, (witness.project, witness.at - 2 * DAYS_IF_MET_AGAIN * DAY))

    def disprove(self, witness: Witness, causes: Collection[str]) -> None:
        """Drop the earlier failures of what has now worked."""
        sql = "SELECT rowid, cause FROM failures WHERE project = ? AND at <= ?"
        rows = self.database.query(sql, (witness.project, witness.at))
        if gone := [(row_id,) for row_id, cause in rows if cause in causes]:
            with self.database.transaction() as connection:
                connection.executemany("DELETE FROM failures WHERE rowid = ?", gone)

    def forget_session(self, session_id: str) -> int:
        with self.database.transaction() as connection:
            self._capture.refuse(session_id)
            deletions = (f"DELETE FROM {t} WHERE session = ?" for t in ("handoffs", "failures"))
            return sum(connection.execute(sql, (session_id,)).rowcount for sql in deletions)

    def forget_project(self, project_id: str) -> int:
        with self.database.transaction():
            sessions = self.database.query(
                """SELECT session FROM handoffs WHERE project = :id
                UNION SELECT session FROM failures WHERE project = :id""",
                {"id": project_id},
            )
            return sum(self.forget_session(session) for (session,) in sessions)

    def _is_refused(self, witness: Witness) -> bool:
        return self._capture.refuses([witness.session], witness.project, witness.at)


def _past_session(row: sqlite3.Row) -> PastSession:
    session, agent, branch, at, prompts, reply, files, todos, is_finished, is_captured = row
    prompts, files, todos = (tuple(json.loads(listed)) for listed in (prompts, files, todos))
    handoff = Handoff(prompts, reply, files, todos, bool(is_finished))
    return PastSession(session, agent, branch, at, handoff, bool(is_captured))
