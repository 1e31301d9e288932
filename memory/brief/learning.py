"""Learning for later briefs from a conversation, whether it is on the wire or in a transcript."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from killick_core.local.project import checkout_at
from killick_core.model.conversation import Conversation, Role
from memory.brief.attempts import Attempt, attempts_in
from memory.brief.failures import causes_disproved, failures_in
from memory.brief.handoffs import Handoff, PastSession, handoff_of
from memory.brief.pitfalls import Pitfall, Sighting, pitfalls_among
from memory.brief.store import BriefStore, Witness
from memory.capture.store import Session
from memory.capture.transcript import Transcript


def learn_from_transcript(store: BriefStore, session: Session, transcript: Transcript) -> None:
    """A sub-agent's failures count as its parent's, and it leaves no hand-off."""
    conversation, root = _conversation(transcript), _checkout(transcript.directory)
    branch = _branch(transcript)
    witness = Witness(session.wire_id, session.project, session.agent, branch, session.ended)
    note_failures(store, witness, conversation, root)
    if handoff := _handoff(transcript, conversation, root):
        store.save_handoff(witness, handoff, is_whole=True)


@dataclass
class Preview:
    """What the latest project's transcripts would put in a brief, with nothing stored."""

    root: str = ""
    latest: PastSession | None = None
    _sightings: list[Sighting] = field(default_factory=list)
    _disproved: set[str] = field(default_factory=set)

    def add(self, transcript: Transcript) -> None:
        """The newest comes first."""
        if not transcript.turns or not transcript.directory:
            return
        root, at = _checkout(transcript.directory), transcript.turns[-1].at
        self.root = self.root or root
        if root != self.root:
            return
        conversation, session = _conversation(transcript), transcript.session
        attempts = _attempts(conversation, root)
        failures = (each for each in failures_in(attempts) if each.cause not in self._disproved)
        self._sightings += (Sighting(session, at, failure) for failure in failures)
        self._disproved.update(causes_disproved(attempts))
        if not self.latest and (handoff := _handoff(transcript, conversation, root)):
            agent = transcript.source.agent
            self.latest = PastSession(session, agent, _branch(transcript), at, handoff)

    def pitfalls(self, now: float) -> list[Pitfall]:
        return pitfalls_among(self._sightings, Path(self.root), now)


def note_failures(
    store: BriefStore, witness: Witness, conversation: Conversation, root: str, start: int = 0
) -> None:
    """Of the tool calls that were answered in `messages[start:]`."""
    attempts = _attempts(conversation, root, start)
    if attempts:
        store.disprove(witness, causes_disproved(attempts))
    if failures := failures_in(attempts):
        store.save_failures(witness, failures)


def _attempts(conversation: Conversation, root: str, start: int = 0) -> list[Attempt]:
    return [each for use in conversation.tool_uses(start) for each in attempts_in(use, root)]


def _conversation(transcript: Transcript) -> Conversation:
    turns = [turn for turn in transcript.turns if not turn.copied and turn.role is not Role.SYSTEM]
    return Conversation(tuple(turn.message() for turn in turns))


def _branch(transcript: Transcript) -> str:
    return "" if transcript.branch == "HEAD" else transcript.branch  # it was detached


def _handoff(transcript: Transcript, conversation: Conversation, root: str) -> Handoff | None:
    spoken = [m for m in conversation.messages if m.role is Role.ASSISTANT or m.typed or m.results]
    is_finished = bool(spoken) and spoken[-1].role is Role.ASSISTANT and not spoken[-1].calls
    return None if transcript.thread else handoff_of(conversation, root, is_finished=is_finished)


def _checkout(directory: str) -> str:
    """One that is gone cannot be told from a folder of the checkout above it."""
    with suppress(OSError, ValueError, RuntimeError):
        if Path(directory).is_dir() and directory.startswith(
            root := str(checkout_at(directory).root)
        ):
            return root
    return directory
