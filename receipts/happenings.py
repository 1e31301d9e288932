"""The events in a call: what tools returned, what Killick added, and what went wrong."""

import re
from collections.abc import Iterator
from dataclasses import replace

from killick.call import Outcome
from killick.conversation import Conversation, ToolResult, ToolUse
from killick.plan import Plan, reference
from killick.redact import redact
from killick.tools import Verb, actions
from killick.view import pieces
from receipts.edits import COMPACTIONS_OWN, is_expansion, tokens_of
from receipts.entries import Event, Kind, Source
from receipts.ledger import Ledger

NOTABLE_TOKENS = 200  # a smaller result is neither a sink nor worth a remark
OVERSIZED_CHARACTERS = 20_000
LABEL_CHARACTERS = 120

_CHANGE_OF_FOLDER = re.compile(r"\Acd \S+ *(?:&&|;)\s*")


def events_of(outcome: Outcome, ledger: Ledger) -> Iterator[Event]:
    call = outcome.call
    project = call.project.id if call.project else ""
    for event in _events(outcome, ledger):
        named = replace(event, file="", detail="") if call.private else event
        yield replace(named, session=call.session, project=project, at=call.at)


def still_seen(conversation: Conversation, plan: Plan) -> dict[str, int]:
    """How many tokens of each notable tool result a plan forwards, by the key of its event."""
    forwarded = {piece.source: piece.part.tokens for piece in pieces(conversation, plan)}
    seen: dict[str, int] = {}
    for use in conversation.tool_uses():
        if use.result.tokens >= NOTABLE_TOKENS:
            seen[_key(conversation, use.result_at)] = forwarded.get(use.result_at, 0)
    return seen


def _events(outcome: Outcome, ledger: Ledger) -> Iterator[Event]:
    call, plan, conversation = outcome.call, outcome.plan, outcome.call.conversation
    for incident in outcome.incidents:
        kind = Kind.REPAIR if incident.kind == Kind.REPAIR else Kind.FAIL_OPEN
        yield Event(kind, Source.PROXY, detail=_label(incident.detail, 300))
    if outcome.compacted and plan.epoch:
        yield Event(Kind.COMPACTION, Source.PROXY, detail=plan.epoch.reason)
    if call.repeated or call.speaker.is_side:
        return
    for injection in plan.injections:
        is_new = injection.message >= conversation.newest
        if is_new and injection.items and injection.kind not in COMPACTIONS_OWN:
            recall = Event(Kind.RECALL, Source.PROXY, detail=injection.kind)
            yield replace(
                recall, count=len(injection.items), stored_tokens=tokens_of(injection.text)
            )
    for use in conversation.tool_uses(conversation.newest):
        if use.result.is_error or use.result.tokens >= NOTABLE_TOKENS:
            yield from _tool_events(outcome, use, ledger)


def _tool_events(outcome: Outcome, use: ToolUse, ledger: Ledger) -> Iterator[Event]:
    call, result = outcome.call, use.result
    done = actions(use.call)
    reads = [action.path for action in done if action.verb is Verb.READ]
    file = reads[0] if len(reads) == 1 else done[0].path
    if call.project:
        file = file.removeprefix(f"{call.project.root.as_posix()}/")
    subject = file or _CHANGE_OF_FOLDER.sub("", done[0].detail)
    detail = f"{use.call.name} {subject}".removesuffix(f" {use.call.name}")
    event = Event(Kind.RESULT, Source.PROXY, file=_label(file, 500), detail=_label(detail))

    def is_repeat(content: str) -> tuple[bool, str]:
        # A sub-agent has its own history, so what its parent saw is no repeat.
        key = reference(f"{call.thread}\0{content}")
        return ledger.has_seen(call.session, key), key

    if result.is_error:
        repeated, key = is_repeat(use.call.text)
        yield replace(event, kind=Kind.REPEATED_FAILURE if repeated else Kind.FAILURE, key=key)
    if result.tokens < NOTABLE_TOKENS:
        return
    event = replace(event, raw_tokens=result.tokens)
    yield replace(event, stored_tokens=result.tokens, key=_key(call.conversation, use.result_at))
    if len(reads) == 1 and not result.is_error and not is_expansion(use):
        repeated, key = is_repeat(f"{file}\0{_content(result)}")
        yield replace(event, kind=Kind.REREAD if repeated else Kind.READ, key=key)
        if len(result.text) > OVERSIZED_CHARACTERS:
            yield replace(event, kind=Kind.OVERSIZED)


def _content(result: ToolResult) -> str:
    """Without the header in which Codex gives each run's id and time."""
    _, header_end, output = result.original.partition("\nOutput:\n")
    return output if header_end and len(result.original) - len(output) < 300 else result.original


def _key(conversation: Conversation, at: tuple[int, int]) -> str:
    return f"{conversation.chain[at[0]].hex()[:12]}.{at[1]}"


def _label(text: str, length: int = LABEL_CHARACTERS) -> str:
    # Secrets go before the cut, which could leave half of one unrecognisable.
    line = " ".join(redact(text[: length + 500]).split())
    return line if len(line) <= length else f"{line[: length - 1]}…"
