"""The tool-failure budget: how often one call has failed in a row."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

from killick_core.agents.tools import Verb, actions
from killick_core.model.conversation import Conversation, ToolCall
from killick_core.model.tool_status import ToolStatus, status_of

LOOK_BACK = 60  # messages
_LABELS = ("description", "instruction", "justification")  # arguments that do not affect the call


@dataclass(frozen=True)
class Attempt:
    call: ToolCall
    status: ToolStatus


Streaks = dict[str, tuple[str, int]]  # tool: the input that is failing, and how many times


def after(streaks: Streaks, attempts: Iterable[Attempt]) -> Streaks:
    streaks = dict(streaks)
    for attempt in attempts:
        call = attempt.call
        if attempt.status is ToolStatus.FAILED:
            streaks[call.name] = (input_of(call), failures_of(call, streaks) + 1)
        elif attempt.status is ToolStatus.SUCCEEDED and streaks:
            streaks.pop(call.name, None)
            if any(action.verb.changes for action in actions(call)):
                streaks.clear()
    return streaks


def failures_of(call: ToolCall, streaks: Streaks) -> int:
    failing, count = streaks.get(call.name, ("", 0))
    return count if count and failing == input_of(call) else 0


def streaks_in(conversation: Conversation) -> Streaks:
    """Counted from the user's last prompt, since they may have fixed the cause."""
    start = max(len(conversation.messages) - LOOK_BACK, (conversation.latest_prompt or 0) + 1)
    uses = conversation.tool_uses(start)
    return after({}, (Attempt(use.call, status_of(use.call, use.result)) for use in uses))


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
