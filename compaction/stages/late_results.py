"""Results that answer an earlier reply than the last, as hosted and background tools give.

They make no step, so no other stage knows that the call and the result need each other.
"""

from collections.abc import Iterator

from compaction.analysis.history import History
from compaction.draft import Draft
from killick_core.model.conversation import ToolCall, ToolResult

Place = tuple[int, int]


def keep_partners(draft: Draft) -> None:
    """Keeps a call that still waits, and both halves of a late pair if either's message is kept."""
    pairs = list(_unpaired(draft.history))
    while due := [pair for pair in pairs if _is_due(draft, *pair)]:
        for reply, result in due:
            pairs.remove((reply, result))
            section = draft.section_of(reply) or "working set"
            for step in draft.history.steps_in(range(reply, reply + 1)):
                draft.keep_call(step, section)
            draft.keep_message(reply, section)
            if result:
                draft.keep_part(result, section)


def _is_due(draft: Draft, reply: int, result: Place | None) -> bool:
    return result is None or bool(draft.section_of(reply) or draft.section_of(result[0]))


def _unpaired(history: History) -> Iterator[tuple[int, Place | None]]:
    """Each reply with the place of a late result for it, or with None if one is yet to come."""
    paired = {at for step in history.steps for at in (step.use.call_at, step.use.result_at)}
    callers: dict[str, int] = {}
    waiting: dict[str, int] = {}
    for at, message in enumerate(history.messages):
        for place, part in enumerate(message.parts):
            if isinstance(part, ToolCall):
                callers[part.id] = at
                if (at, place) not in paired:
                    waiting[part.id] = at
            elif isinstance(part, ToolResult) and (at, place) not in paired:
                waiting.pop(part.call_id, None)
                if part.call_id in callers:
                    yield callers[part.call_id], (at, place)
    yield from ((reply, None) for reply in waiting.values())
