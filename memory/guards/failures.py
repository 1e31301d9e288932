"""The tool-failure budget: how often one call has failed in a row, in the same way."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from killick_core.agents.tools import Verb, actions
from killick_core.model.conversation import Conversation, ToolCall, ToolResult
from killick_core.model.tool_status import ToolStatus, status_of

LOOK_BACK = 60  # messages
_LABELS = ("description", "instruction", "justification")  # arguments that do not affect the call
LONGEST_STATUS = 4000  # characters

_WAITS = re.compile(r"\b(?:sleep \d|wait\b|watch\b|pg_isready\b|rollout status\b)")
_UNFINISHED = re.compile(r"(?i)\b(?:pending|queued|in[ _]progress|still running|not ready)\b")
# What differs between two runs that went the same way: durations, clock times, ids and addresses.
_TIMES = re.compile(
    r"(?i)\b\d[\d.]{0,12} ?(?:[mµn]?s|sec(?:ond)?s?|m)\b|\d\d:\d\d:\d\d[\d.,]*"
    r"|\b0x[\da-f]+|\b(?:chunk id|pg?id):? \w+"
)


@dataclass(frozen=True)
class Execution:
    call: ToolCall
    result: ToolResult
    status: ToolStatus

    @classmethod
    def of(cls, call: ToolCall, result: ToolResult) -> "Execution":
        return cls(call, result, status_of(call, result))

    @property
    def is_polling(self) -> bool:
        """Waiting for something is meant to fail until it has happened."""
        lines = (action.detail for action in actions(self.call) if action.verb is Verb.RUN)
        is_unfinished = len(self.result.text) < LONGEST_STATUS and _UNFINISHED.search(
            self.result.text
        )
        return any(is_unfinished or _WAITS.search(line) for line in lines)


Streaks = dict[str, tuple[str, int]]  # tool: what keeps failing, as "input output", and how often


def after(streaks: Streaks, attempts: Iterable[Execution]) -> Streaks:
    """Output that changes is progress, and starts the count again."""
    streaks = dict(streaks)
    for attempt in attempts:
        call = attempt.call
        if attempt.status is ToolStatus.FAILED:
            failure = f"{input_of(call)} {_digest(_TIMES.sub('', attempt.result.text))}"
            failing, count = streaks.pop(call.name, ("", 0))
            if not attempt.is_polling:
                streaks[call.name] = (failure, count + 1 if failure == failing else 1)
        elif attempt.status is ToolStatus.SUCCEEDED and streaks:
            streaks.pop(call.name, None)
            if any(action.verb.changes for action in actions(call)):
                streaks.clear()
    return streaks


def failures_of(call: ToolCall, streaks: Streaks) -> int:
    failing, count = streaks.get(call.name, ("", 0))
    return count if count and failing.startswith(input_of(call)) else 0


def streaks_in(conversation: Conversation) -> Streaks:
    """Counted from the user's last prompt, since they may have fixed the cause."""
    start = max(len(conversation.messages) - LOOK_BACK, (conversation.latest_prompt or 0) + 1)
    uses = conversation.tool_uses(start)
    return after({}, (Execution.of(use.call, use.result) for use in uses))


def guidance(call: ToolCall, failures: int) -> str:
    what = "command" if actions(call)[0].verb is Verb.RUN else "tool call"
    return (
        f"Killick: this exact {what} has failed {failures} times in a row, in the same way and "
        "with no edit in between. Do not repeat it as it is. Read the error, then change the "
        "input, fix the cause or take another route. If you cannot, tell the user what is in "
        "the way."
    )


def input_of(call: ToolCall) -> str:
    arguments = call.arguments
    if isinstance(arguments, dict):  # agents fill in false defaults as they go
        arguments = {k: v for k, v in arguments.items() if v is not False and k not in _LABELS}
    return _digest(json.dumps(arguments, sort_keys=True))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
