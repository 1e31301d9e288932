"""A session as read from disk, whichever agent wrote it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from killick_core.model.conversation import Message, Part, Role, Text, ToolResult, Voice, digest_of
from killick_core.model.usage import Usage

_WRONG_SHAPE = (TypeError, ValueError, AttributeError, IndexError, OverflowError, RecursionError)


@dataclass(frozen=True)
class Location:
    """Where one session is kept."""

    agent: str
    path: Path
    stamp: str  # changes whenever the session does
    key: str = ""  # which of a database's sessions
    directory: str = ""  # the working directory, where it is kept apart from the session


@dataclass
class Record:
    """A prompt, one model call's reply, or the results of that reply's tool calls."""

    role: Role
    at: float  # seconds since 1970
    parts: list[Part] = field(default_factory=list)
    thinking: str = ""
    model: str = ""
    usage: Usage | None = None  # of the call that produced this reply, where the agent noted it
    restarts: bool = False  # the agent compacted itself: its history begins again here
    copied: bool = False  # carried over from another session, or across a compaction

    @property
    def words(self) -> str:
        """What the person typed, or what the model said."""
        texts = [part for part in self.parts if isinstance(part, Text)]
        if self.role is Role.ASSISTANT:
            said = [text.text.strip() for text in texts if text.voice is Voice.OWN]
        else:
            said = [text.typed.strip() for text in texts]
        return "\n\n".join(filter(None, said))

    def message(self) -> Message:
        content = "\0".join((self.role, *(part.text for part in self.parts)))
        signatures = ("",) if self.thinking else ()
        digest = digest_of(content.encode())
        return Message(self.role, tuple(self.parts), digest, self.thinking, signatures)


@dataclass
class Transcript:
    """Readers fill this in. Times of 0 mean that the agent noted none, until `settle`."""

    source: Location
    session: str = ""  # the agent's own id; a sub-agent carries its parent's
    thread: str = ""  # names the sub-agent, if it is one
    directory: str = ""
    branch: str = ""  # the last that the agent noted
    remote: str = ""  # the repository's URL, which outlasts a deleted worktree
    title: str = ""
    started: float = 0.0
    turns: list[Record] = field(default_factory=list)
    rewound: list[Record] = field(default_factory=list)  # the turns that the user took back
    problems: list[str] = field(default_factory=list)  # the records that were skipped, and why
    blank: bool = False  # known to hold no conversation, as opposed to not understood
    dated: bool = True  # otherwise every time is the file's
    ancestors: list["Transcript"] = field(default_factory=list)  # what a fork holds of them

    def rewind(self, kept: int) -> None:
        """The user went back to the end of the first `kept` turns."""
        self.rewound += self.turns[kept:]
        del self.turns[kept:]

    def hear(self, at: float, parts: Iterable[Part], role: Role = Role.USER) -> Record:
        """Add what was sent to the model. The results of one reply's calls make one turn."""
        turn = Record(role, at, list(parts))
        last = self.turns[-1] if self.turns else None
        if last and _are_results(last.parts[-1:]) and _are_results(turn.parts):
            last.parts += turn.parts
            return last
        self.turns.append(turn)
        return turn

    def reply(self, at: float, *, continues: bool = False) -> Record:
        """Begin a reply, or go on with the one that is open."""
        if not (continues and self.turns and self.turns[-1].role is Role.ASSISTANT):
            self.turns.append(Record(Role.ASSISTANT, at))
        return self.turns[-1]

    def disown_turns(self) -> None:
        """The turns so far were copied from the session that this one is a fork of."""
        turns = [replace(turn) for turn in self.turns if not turn.copied]
        self.ancestors.append(replace(self, turns=turns, title="", ancestors=[]))
        for turn in self.turns:
            turn.copied, turn.usage = True, None

    @contextmanager
    def record(self, where: str) -> Iterator[None]:
        """Read one record, which costs only itself if it is not in the expected shape."""
        try:
            yield
        except KeyError as error:
            self.problems.append(f"{where}: {error} is missing")
        except _WRONG_SHAPE as error:
            self.problems.append(f"{where}: unexpected shape ({error})")

    @property
    def is_understood(self) -> bool:
        """False is the sign of a changed format: records but no turns, or replies but no words."""
        if not self.turns:
            return self.blank and not self.problems
        has_replies = any(turn.role is Role.ASSISTANT for turn in self.turns)
        return any(turn.words for turn in self.turns) or not (has_replies or self.problems)

    def settle(self, modified: float) -> None:
        """Drop empty turns, and give each undated one the time of the turn before it."""
        for ancestor in self.ancestors:
            ancestor.settle(modified)
        self.turns = [turn for turn in self.turns if turn.parts or turn.thinking or turn.restarts]
        first = self.started or next((turn.at for turn in self.turns if turn.at), 0.0)
        self.dated = bool(first)
        self.started = latest = first or modified
        for turn in self.turns:
            turn.at = latest = turn.at or latest


def _are_results(parts: list[Part]) -> bool:
    return bool(parts) and all(isinstance(part, ToolResult) for part in parts)
