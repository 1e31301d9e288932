"""The stop hook's part in capture. It has no time to read a transcript, so it hands off."""

import os
from pathlib import Path
from typing import Any

from killick.hooks.switches import is_on
from killick_core.agents import AGENTS
from memory.capture import inbox
from memory.capture.presence import poke


def on_stop(home: Path, event: dict[str, Any]) -> dict[str, Any] | None:
    if os.environ.get("KILLICK_PRIVATE") == "1":
        _keep_private(home, event.get("session_id"))
        return None
    if not is_on(home, "capture.automatic"):
        return None
    stated = event.get("transcript_path")
    transcript = Path(stated).expanduser().absolute() if isinstance(stated, str) else None
    if not (transcript and transcript.is_file()):
        poke(home)
        return None
    note = inbox.request(home, _author_of(transcript), transcript)
    # The worker that an earlier request started looks again before it ends.
    is_first = not any(other < note and inbox.is_recent(other) for other in inbox.waiting(home))
    if not poke(home) and is_first:
        inbox.start_worker(home)
    return None


def _author_of(transcript: Path) -> str:
    authors = (a for a in AGENTS if a.transcript_glob and transcript.match(a.transcript_glob))
    return max(authors, key=lambda agent: len(agent.transcript_glob)).name  # the most specific


def _keep_private(home: Path, session_id: object) -> None:
    from memory.capture.store import CaptureStore

    if isinstance(session_id, str):
        CaptureStore(home).refuse(session_id)
