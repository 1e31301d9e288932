"""The tool-failure budget: how often one call has failed in a row."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from killick_core.agents.tools import Verb, actions
from killick_core.model.conversation import Conversation, ToolCall, ToolResult

LOOK_BACK = 60  # messages

# A shell's exit status, where the agent reports it in the text and not as an error.
_EXIT_STATUS = re.compile(
    r'^(?:Process exited with code|Exit code:?) (-?\d+)\s*$|[{,]\s*"exit_code":\s*(-?\d+)',
    re.MULTILINE | re.IGNORECASE,
)
_INTERRUPTED = re.compile(
    r"(interrupted|aborted|cancell?ed|rejected) by (the )?user|user (doesn't want|cancell?ed)",
    re.IGNORECASE,
)
_EDGE = 400  # characters at either end of a result, where agents put their own remarks
_LABELS = ("description", "instruction", "justification")  # reworded freely, to no effect


class Ending(Enum):
    SUCCEEDED = auto()
    FAILED = auto()
    INTERRUPTED = auto()


@dataclass(frozen=True)
class Attempt:
    call: ToolCall
    ending: Ending


Streaks = dict[str, tuple[str, int]]  # tool: the input that is failing, and how many times


def ending_of(result: ToolResult) -> Ending:
    text = result.text
    edges = text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}…{text[-_EDGE:]}"
    if not result.is_error:
        status = _EXIT_STATUS.search(edges) if "xit" in edges else None
        if not status or not int(status[1] or status[2]):
            return Ending.SUCCEEDED
    return Ending.INTERRUPTED if _INTERRUPTED.search(edges) else Ending.FAILED


def after(streaks: Streaks, attempts: Iterable[Attempt]) -> Streaks:
    streaks = dict(streaks)
    for attempt in attempts:
        call = attempt.call
        if attempt.ending is Ending.FAILED:
            streaks[call.name] = (input_of(call), failures_of(call, streaks) + 1)
        elif attempt.ending is Ending.SUCCEEDED and streaks:
            streaks.pop(call.name, None)
            if any(action.verb.changes for action in actions(call)):
                streaks.clear()
    return streaks


def failures_of(call: ToolCall, streaks: Streaks) -> int:
    failing, count = streaks.get(call.name, ("", 0))
    return count if count and failing == input_of(call) else 0


def streaks_in(conversation: Conversation) -> Streaks:
    """Since the user last spoke, as they may have mended the cause."""
    start = max(len(conversation.messages) - LOOK_BACK, (conversation.latest_prompt or 0) + 1)
    uses = conversation.tool_uses(start)
    return after({}, (Attempt(use.call, ending_of(use.result)) for use in uses))


def guidance(call: ToolCall, failures: int) -> str:
    what = "command" if actions(call)[0].verb is Verb.RUN else "tool call"
    return (
        f"Killick: this exact {what} has failed {failures} times in a row, with no edit in "
        "between. Do not repeat it as it is. Read the error, then change the input, fix the cause "
        "or take another route. If you cannot, tell the user what is in the way."
    )


def input_of(call: ToolCall) -> str:
    arguments = call.arguments
    if isinstance(arguments, dict):  # agents fill in false defaults as they go
        arguments = {k: v for k, v in arguments.items() if v is not False and k not in _LABELS}
    return hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()[:16]
