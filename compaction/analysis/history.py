"""The outline of a conversation: its steps, turns and chapters."""

import posixpath
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise, takewhile
from weakref import WeakKeyDictionary

from killick_core.agents.tools import Action, Verb, actions, same_file
from killick_core.memo import per_object
from killick_core.model.conversation import (
    Conversation,
    Message,
    Role,
    Text,
    ToolCall,
    ToolUse,
    is_summary,
)
from killick_core.model.tool_status import ToolStatus, status_of

CHAPTER_REPLIES = 12
GO_AHEAD = 20  # characters: "yes, please do"
LONGEST_TASK = 5  # turns
LONGEST_STUB = 400
HORIZON = 250_000  # tokens

# Claude Code's answer to reading a file again, which points at the earlier result.
_STUB = re.compile(r"\bfile (?:is )?unchanged since (?:\w+ ){0,2}read\b", re.IGNORECASE)
_HERE_DOCUMENT = re.compile(
    r"""\b(?:cat|tee)\b[^\n]{0,300}?<<-? ?(['"]?)(\w+)\1[^\n]*\n(.*?)\n\t*\2$""",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True, eq=False)
class Step:
    """One tool call with its result."""

    use: ToolUse
    actions: tuple[Action, ...]  # with one spelling for each file
    output: str  # the result's text, or for a stub the text that it points at
    clock: int  # the replies so far

    @cached_property
    def verbs(self) -> frozenset[Verb]:
        return frozenset(action.verb for action in self.actions)

    @cached_property
    def status(self) -> ToolStatus:
        return status_of(self.use.call, self.use.result)

    @property
    def failed(self) -> bool:
        """Whether it failed or was stopped: either way, its work was not done."""
        return self.status is not ToolStatus.SUCCEEDED

    @property
    def was_stopped(self) -> bool:
        """By the user, who refused or interrupted it."""
        return self.status is ToolStatus.INTERRUPTED

    @property
    def tokens(self) -> int:
        return self.use.call.tokens + self.use.result.tokens

    @cached_property
    def files(self) -> tuple[str, ...]:
        """Those that it reads or changes."""
        touching = (a for a in self.actions if a.verb is Verb.READ or a.verb.changes)
        return tuple(dict.fromkeys(action.path for action in touching))

    @cached_property
    def file_names(self) -> frozenset[str]:
        return frozenset(map(posixpath.basename, self.files))

    @cached_property
    def changes(self) -> tuple[Action, ...]:
        return () if self.failed else tuple(a for a in self.actions if a.verb.changes)

    @cached_property
    def command(self) -> str:
        return next((action.detail for action in self.actions if action.verb is Verb.RUN), "")

    @cached_property
    def content(self) -> str:
        """What it wrote to its one file, as the whole of it or as an addition."""
        if len(self.changes) != 1 or self.changes[0].replacements:
            return ""
        if self.command:
            return found[3] if (found := _HERE_DOCUMENT.search(self.command)) else ""
        given = self.use.call.arguments
        texts = given.values() if isinstance(given, dict) else ()
        return max((t for t in texts if isinstance(t, str) and "\n" in t), key=len, default="")


@dataclass(frozen=True)
class Chapter:
    """A turn, or a stretch of a long one. Its bounds never move as the conversation grows."""

    turn: int  # counted from 1
    messages: range


class History:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.messages = conversation.messages
        self.replies = [at for at, m in enumerate(self.messages) if m.role is Role.ASSISTANT]
        self.prompts = [at for at, message in enumerate(self.messages) if message.typed]

    def age(self, message: int) -> int:
        """How many replies have come after a message."""
        return len(self.replies) - bisect_right(self.replies, message)

    def since(self, step: Step) -> int:
        """A step's age."""
        return len(self.replies) - step.clock

    def turn_of(self, message: int) -> int:
        return max(1, bisect_right(self.prompts, message))

    def opens_turn(self, at: int) -> bool:
        """Words that follow tool results interrupt a turn, in a message of their own or not."""
        earlier = (self.messages[before] for before in reversed(range(at)))
        last = next((m for m in earlier if m.role is Role.ASSISTANT or m.results or m.typed), None)
        return not self.messages[at].results and (last is None or last.role is Role.ASSISTANT)

    def turn_start(self, back: int = 1) -> int:
        """Where the latest turn began, or an earlier one. An interruption begins none."""
        return self._openers[-back] if len(self._openers) > back else 0

    def task_start(self, back: int = 1) -> int:
        """Where the latest task began, or an earlier one."""
        return self._tasks[-back] if len(self._tasks) > back else 0

    @cached_property
    def _openers(self) -> list[int]:
        return list(filter(self.opens_turn, self.prompts))

    @cached_property
    def _tasks(self) -> list[int]:
        """A go-ahead, or the answer to a question that held up the work, continues a task."""
        tasks, turns = self._openers[:1], 1
        for before, at in pairwise(self._openers):
            is_question = spoken(self.messages[at - 1]).rstrip(" \n*").endswith(("?", "？"))
            is_held_up = is_question and not any(
                s.changes for s in self.steps_in(range(before, at))
            )
            is_new = len(self.messages[at].typed) > GO_AHEAD and not is_held_up
            if is_new or turns == LONGEST_TASK:
                tasks.append(at)
                turns = 0
            turns += 1
        return tasks

    @cached_property
    def horizon(self) -> int:
        """The first message that is recent enough to be searched for code and names."""
        sizes = accumulate(message.tokens for message in reversed(self.messages))
        return len(self.messages) - sum(1 for _ in takewhile(lambda size: size <= HORIZON, sizes))

    @cached_property
    def steps(self) -> list[Step]:
        if not self.replies:
            return []
        first_reply, chain = self.messages[self.replies[0]], self.conversation.chain
        known = _KNOWN_STEPS.get(first_reply, _KnownSteps()).shared_with(chain)
        steps, spellings = list(known.steps), _Spellings(known.paths)
        for use in self.conversation.tool_uses(len(known.chain)):
            done = actions_in(self.messages[use.call_at[0]])[use.call_at[1]]
            output = use.result.text
            if is_stub(use) and (original := earlier_read(use, [s.use for s in steps])):
                output = original.result.text
            clock = bisect_right(self.replies, use.result_at[0])
            steps.append(Step(use, spellings.unify(done), output, clock))
        if len(chain) > len(known.chain):
            _KNOWN_STEPS[first_reply] = _KnownSteps(chain, tuple(steps), spellings.by_name)
        return steps

    @cached_property
    def chapters(self) -> list[Chapter]:
        starts, replies = [0], 0
        for at, message in enumerate(self.messages):
            is_reply = message.role is Role.ASSISTANT
            opens_turn = bool(message.typed) and at > self.prompts[0]
            if opens_turn or (is_reply and replies == CHAPTER_REPLIES):
                starts.append(at)
                replies = 0
            replies += is_reply
        spans = map(range, starts, [*starts[1:], len(self.messages)])
        return [Chapter(self.turn_of(span.start), span) for span in spans]

    def steps_in(self, messages: range) -> Iterator[Step]:
        """The steps whose calls are among these messages."""
        return (step for at in messages for step in self._steps_by_reply.get(at, ()))

    def steps_answered_in(self, message: int) -> list[Step]:
        reply = self.replies[: bisect_left(self.replies, message)][-1:]
        steps = (step for at in reply for step in self._steps_by_reply.get(at, ()))
        return [step for step in steps if step.use.result_at[0] == message]

    @cached_property
    def _steps_by_reply(self) -> dict[int, list[Step]]:
        grouped = defaultdict[int, list[Step]](list)
        for step in self.steps:
            grouped[step.use.call_at[0]].append(step)
        return grouped


@per_object
def actions_in(message: Message) -> dict[int, tuple[Action, ...]]:
    parts = enumerate(message.parts)
    return {place: actions(part) for place, part in parts if isinstance(part, ToolCall)}


@per_object
def is_own_summary(message: Message) -> bool:
    return any(map(is_summary, message.parts))


def spoken(reply: Message) -> str:
    return "\n".join(part.text for part in reply.parts if isinstance(part, Text))


def is_stub(use: ToolUse) -> bool:
    return len(use.result.text) <= LONGEST_STUB and bool(_STUB.search(use.result.text))


def earlier_read(stub: ToolUse, before: list[ToolUse]) -> ToolUse | None:
    """The read that a stub points at: the last with its arguments, or else of its file."""
    target = actions(stub.call)[0]
    if target.verb is not Verb.READ:
        return None
    reads = [
        use
        for use in reversed(before)
        if use.call.name == stub.call.name
        and not (use.result.is_error or is_stub(use))
        and same_file(actions(use.call)[0].path, target.path)
    ]
    alike = (use for use in reads if use.call.arguments == stub.call.arguments)
    return next(alike, reads[0] if reads else None)


@dataclass(frozen=True)
class _KnownSteps:
    """The steps already found in a history. The next call, a rewind or a fork reuses them."""

    chain: tuple[bytes, ...] = ()
    steps: tuple[Step, ...] = ()
    paths: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def shared_with(self, chain: tuple[bytes, ...]) -> "_KnownSteps":
        places = range(min(len(chain), len(self.chain)))
        length = bisect_left(places, True, key=lambda at: chain[at] != self.chain[at])
        if length == len(self.chain):
            return self
        steps = tuple(step for step in self.steps if step.use.result_at[0] < length)
        spellings = _Spellings({})
        for step in steps:
            spellings.unify(step.actions)
        return _KnownSteps(chain[:length], steps, spellings.by_name)


# By a conversation's first reply, which is the same object on every call.
_KNOWN_STEPS = WeakKeyDictionary[Message, _KnownSteps]()


class _Spellings:
    """Gives a file the path by which it was first known, relative or absolute."""

    def __init__(self, known: Mapping[str, tuple[str, ...]]) -> None:
        self.by_name = dict(known)

    def unify(self, done: tuple[Action, ...]) -> tuple[Action, ...]:
        return tuple(self._respell(action) if action.path else action for action in done)

    def _respell(self, action: Action) -> Action:
        name = posixpath.basename(action.path)
        known = self.by_name.get(name, ())
        if action.path in known:
            return action
        if match := next((path for path in reversed(known) if same_file(path, action.path)), None):
            return replace(action, path=match)
        self.by_name[name] = (*known, action.path)
        return action
