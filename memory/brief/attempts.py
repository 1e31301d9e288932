"""What an agent tried: each program that it ran and each file that it opened, and how that went."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from killick_core.agents import shell
from killick_core.agents.tools import Action, Verb, actions
from killick_core.memo import per_object
from killick_core.model.conversation import ToolCall, ToolResult, ToolUse
from killick_core.model.tool_status import ToolStatus, status_of
from memory.brief.reasons import Complaint, Reason, complaint_in

LONGEST_WORD = 60  # a longer argument is a message or a script

_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]*")

Words = tuple[str, ...]


@dataclass(frozen=True)
class Attempt:
    verb: Verb
    words: Words  # a command with the variables set for it, a path, or a tool and a name
    worked: bool
    complaint: Complaint | None = None

    @property
    def head(self) -> Words:
        """The program and its subcommands."""
        return (self.words[0], *takewhile(_SUBCOMMAND.fullmatch, self.words[1:3]))

    @property
    def text(self) -> str:
        return " ".join(map(_written, self.words))


def attempts_in(use: ToolUse, root: str) -> Iterator[Attempt]:
    """A command line is taken apart, and its error laid at the one command that it can be from."""
    status = status_of(use.call, use.result)
    if status is ToolStatus.INTERRUPTED:
        return
    failed, commands = status is ToolStatus.FAILED, _commands(use.call)
    # A pipe's status is that of its last program, so `make | tail` never fails.
    is_masked = any(piped and words[0] not in shell.INCIDENTAL for words, piped in commands)
    complaint = _complaint(use.result) if failed or is_masked else None
    worked = not failed and not complaint
    culprit = complaint and _culprit([words for words, _ in commands], complaint)
    for words, _ in commands:
        local = tuple(relative(word, root) for word in words)
        yield Attempt(Verb.RUN, local, worked, complaint if words == culprit else None)
    for action in actions(use.call):
        if action.path:
            blame = complaint if failed and _is_missing(action, use) else None
            yield Attempt(action.verb, (relative(action.path, root),), worked, blame)
    is_unknown = complaint and complaint.reason is Reason.SETUP and not commands
    if complaint and is_unknown and complaint.subject and complaint.subject in use.call.text:
        yield Attempt(Verb.OTHER, (use.call.name, complaint.subject), False, complaint)


def relative(path: str, root: str) -> str:
    """As it is in any checkout of the project."""
    if root and path.startswith(root) and path[len(root) :].startswith(("/", "\\")):
        return path[len(root) + 1 :].replace("\\", "/")
    return path


def word_for(subject: str, words: Words) -> str:
    """The word that an error means, though it may leave out an option's dashes or its value."""
    bare = subject.lstrip("-")
    return next((w for w in words if bare and w.partition("=")[0].lstrip("-") == bare), "")


@per_object
def _complaint(result: ToolResult) -> Complaint | None:
    return complaint_in(result.text)


@per_object
def _commands(call: ToolCall) -> list[tuple[Words, bool]]:
    """Each one's words, and whether its output is piped."""
    lines = (action.detail for action in actions(call) if action.verb is Verb.RUN)
    found = (command for line in lines for command in shell.commands(line) if command.words)
    return [((*command.variables, *command.words), command.piped) for command in found]


def _culprit(commands: list[Words], complaint: Complaint) -> Words | None:
    if complaint.reason is Reason.PATH:
        return None
    named = [words for words in commands if word_for(complaint.subject, words)]
    if complaint.reason is Reason.USAGE and complaint.subject:
        return named[0] if named else None  # otherwise it is about the code that was run
    suspects = set(named) or {words for words in commands if words[0] not in shell.INCIDENTAL}
    return suspects.pop() if len(suspects) == 1 else None


def _is_missing(action: Action, use: ToolUse) -> bool:
    complaint = _complaint(use.result)
    if not complaint or complaint.reason is not Reason.PATH or action.verb.changes:
        return False
    named = f"{action.path.rpartition('/')[2]}: No such"
    return not _commands(use.call) or named in use.result.text


def _written(word: str) -> str:
    if " " in word and (len(word) > LONGEST_WORD or "\n" in word):
        return "'…'"
    return shlex.quote(word) if " " in word or not word else word
