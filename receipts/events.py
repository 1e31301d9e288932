"""The events in a call: what tools returned, what Killick added, and what went wrong."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from killick_core.agents.tools import Verb, actions
from killick_core.fence import without_escapes
from killick_core.model.call import Call, Outcome
from killick_core.model.conversation import Conversation, ToolResult, ToolUse
from killick_core.model.plan import Plan, reference
from killick_core.model.standing import BROUGHT_BACK
from killick_core.model.tool_status import ToolStatus, status_of
from killick_core.model.view import pieces
from killick_core.redact import redact
from receipts.edits import COMPACTIONS_OWN, tokens_of
from receipts.entries import Event, EventKind, Source
from receipts.ledger import Ledger

NOTABLE_TOKENS = 200  # a smaller result is neither a sink nor worth a remark
OVERSIZED_CHARACTERS = 20_000
LABEL_CHARACTERS = 120

_CHANGE_OF_FOLDER = re.compile(r"\Acd \S+ *(?:&&|;)\s*")


def events_of(outcome: Outcome, ledger: Ledger) -> Iterator[Event]:
    call, plan, conversation = outcome.call, outcome.plan, outcome.call.conversation
    project = call.project_id
    event = partial(Event, source=Source.PROXY, session=call.session, project=project, at=call.at)
    for incident in outcome.incidents:
        kind = EventKind.REPAIR if incident.kind == EventKind.REPAIR else EventKind.FAIL_OPEN
        is_withheld = call.private and kind is EventKind.FAIL_OPEN  # a repair's are set phrases
        yield event(kind, detail="" if is_withheld else _label(incident.detail, 300))
    if outcome.compacted and plan.epoch:
        yield event(EventKind.COMPACTION, detail=plan.epoch.reason)
    if call.repeated or call.speaker.is_side:
        return
    for added in plan.injections:
        if (
            added.message >= conversation.newest
            and added.items
            and added.kind not in (*COMPACTIONS_OWN, *BROUGHT_BACK)
        ):
            size = tokens_of(added.text)
            yield event(
                EventKind.RECALL, detail=added.kind, count=len(added.items), stored_tokens=size
            )
    for use in conversation.tool_uses(conversation.newest):
        yield from _tool_events(call, use, ledger, event)


def still_seen(conversation: Conversation, plan: Plan) -> dict[str, int]:
    """How many tokens of each notable tool result a plan forwards, by the key of its event."""
    forwarded = {piece.source: piece.part.tokens for piece in pieces(conversation, plan)}
    seen: dict[str, int] = {}
    for use in conversation.tool_uses():
        if use.result.tokens >= NOTABLE_TOKENS:
            seen[_key(conversation, use.result_at)] = forwarded.get(use.result_at, 0)
    return seen


def _tool_events(
    call: Call, use: ToolUse, ledger: Ledger, event: Callable[..., Event]
) -> Iterator[Event]:
    result, done, status = use.result, actions(use.call), status_of(use.call, use.result)
    if status is not ToolStatus.FAILED and result.tokens < NOTABLE_TOKENS:
        return
    reads = [action.path for action in done if action.verb is Verb.READ]
    file = reads[0] if len(reads) == 1 else done[0].path
    if call.project:
        file = file.removeprefix(f"{call.project.root.as_posix()}/")
    subject = file or _CHANGE_OF_FOLDER.sub("", done[0].detail)
    detail = f"{use.call.name} {subject}".removesuffix(f" {use.call.name}")
    if not call.private:
        event = partial(event, file=_label(file, 500), detail=_label(detail))

    def first_or_repeat(content: str, first: EventKind, repeat: EventKind) -> Event:
        # A sub-agent has its own history, so what its parent saw is no repeat.
        key = reference(f"{call.thread}\0{content}")
        return event(repeat if ledger.has_seen(call.session, key) else first, key=key)

    if status is ToolStatus.FAILED:
        yield first_or_repeat(use.call.text, EventKind.FAILURE, EventKind.REPEATED_FAILURE)
    if result.tokens < NOTABLE_TOKENS:
        return
    event = partial(event, raw_tokens=result.tokens)
    yield event(
        EventKind.RESULT, stored_tokens=result.tokens, key=_key(call.conversation, use.result_at)
    )
    if len(reads) == 1 and status is ToolStatus.SUCCEEDED:
        yield first_or_repeat(f"{file}\0{_content(result)}", EventKind.READ, EventKind.REREAD)
        if len(result.text) > OVERSIZED_CHARACTERS:
            yield event(EventKind.OVERSIZED)


def _content(result: ToolResult) -> str:
    """The output without a header that gives the run's id and time, which always differ."""
    _, header_end, output = result.original.partition("\nOutput:\n")
    return output if header_end and len(result.original) - len(output) < 300 else result.original


def _key(conversation: Conversation, at: tuple[int, int]) -> str:
    return f"{conversation.chain[at[0]].hex()[:12]}.{at[1]}"


def _label(text: str, length: int = LABEL_CHARACTERS) -> str:
    # Secrets go before the cut, which could leave half of one unrecognisable.
    line = " ".join(redact(without_escapes(text[: length + 500])).split())
    return line if len(line) <= length else f"{line[: length - 1]}…"
