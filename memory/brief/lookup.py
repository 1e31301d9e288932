"""Searching past sessions, for an agent or a user who asks."""

import time
from contextlib import closing
from pathlib import Path

from killick_core.fence import LONGEST, fence_record, fitting, one_line
from killick_core.local.project import Project
from memory.brief.handoffs import PastSession
from memory.brief.looking_back import sessions_meant, sessions_text
from memory.brief.store import KEPT_HANDOFFS, BriefStore
from memory.capture.citations import exchanges_about
from memory.capture.store import CaptureStore
from memory.knowledge.git import current_branch
from memory.recall.earlier_work import pointing_back

MOST_EXCHANGES = 3
SHORTEST_ID = 8
MESSAGE_CHARACTERS = 1200


def search_sessions(home: Path, project: Project, query: str, asker: str = "") -> str:
    """Hand-offs and exchanges, or the end of the session whose id it is. Empty if none matches."""
    capture = CaptureStore(home)
    if not capture.exists:
        return ""
    with closing(capture.database):
        if ending := _ending(capture, project, query.removeprefix("session").strip()):
            return ending
        meant = sessions_asked_about(capture, project, query, asker)
        exchanges = exchanges_about(capture, query, project.id, asker)[:MOST_EXCHANGES]
    texts = [sessions_text(meant)] if meant else []
    return "\n".join((*texts, *(exchange.text for exchange in exchanges)))


def sessions_asked_about(
    capture: CaptureStore, project: Project, query: str, asker: str = ""
) -> list[PastSession]:
    past = BriefStore(capture).past_sessions(project.id, KEPT_HANDOFFS, chats=True)
    others = [session for session in past if session.id != asker]
    is_vague = bool(pointing_back(query, is_opening=True))
    branch = current_branch(project.root)
    return sessions_meant(query, others, branch, time.time(), or_latest=is_vague)


def _ending(capture: CaptureStore, project: Project, name: str) -> str:
    session = capture.session(name) if len(name) >= SHORTEST_ID and " " not in name else None
    if not session or session.project != project.id:
        return ""
    said = (message for message in capture.messages(session.id) if message.role != "thinking")
    lines = [f"{message.role}: {one_line(message.text, MESSAGE_CHARACTERS)}" for message in said]
    return fence_record("end of a past session", reversed(fitting(reversed(lines), LONGEST // 2)))
