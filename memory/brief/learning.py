"""Learning for later briefs from a conversation, whether it is on the wire or in a transcript."""

from contextlib import suppress
from pathlib import Path

from killick_core.local.project import project_at
from killick_core.model.conversation import Conversation, Role
from memory.brief.attempts import attempts_in
from memory.brief.failures import causes_disproved, failures_in
from memory.brief.handoffs import handoff_of
from memory.brief.store import BriefStore, Witness
from memory.capture.store import Session
from memory.capture.transcript import Transcript


def learn_from_transcript(store: BriefStore, session: Session, transcript: Transcript) -> None:
    """A sub-agent's failures count as its parent's, and it leaves no hand-off."""
    turns = [turn for turn in transcript.turns if not turn.copied and turn.role is not Role.SYSTEM]
    conversation = Conversation(tuple(turn.message() for turn in turns))
    branch = "" if transcript.branch == "HEAD" else transcript.branch  # it was detached
    witness = Witness(session.wire_id, session.project, session.agent, branch, session.ended)
    root = _checkout(transcript.directory)
    note_failures(store, witness, conversation, root)
    spoken = [m for m in conversation.messages if m.role is Role.ASSISTANT or m.typed or m.results]
    is_finished = bool(spoken) and spoken[-1].role is Role.ASSISTANT and not spoken[-1].calls
    handoff = None if transcript.thread else handoff_of(conversation, root, is_finished=is_finished)
    if handoff:
        store.save_handoff(witness, handoff, is_whole=True)


def note_failures(
    store: BriefStore, witness: Witness, conversation: Conversation, root: str, start: int = 0
) -> None:
    """Of the tool calls that were answered in `messages[start:]`."""
    attempts = [each for use in conversation.tool_uses(start) for each in attempts_in(use, root)]
    if attempts:
        store.disprove(witness, causes_disproved(attempts))
    if failures := failures_in(attempts):
        store.save_failures(witness, failures)


def _checkout(directory: str) -> str:
    """One that is gone cannot be told from a folder of the checkout above it."""
    with suppress(OSError, ValueError, RuntimeError):
        if Path(directory).is_dir() and directory.startswith(
            root := str(project_at(directory).root)
        ):
            return root
    return directory
