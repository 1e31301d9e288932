"""Past sessions, replayed offline as if Killick had been observing them.

A transcript holds the provider's usage for each call that went direct. The real compactor plans
each of those calls, and the ledger's own model prices the plans. Nothing is sent or kept.
"""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from compaction.planner import Planned
from killick_core.agents import AGENTS
from killick_core.errors import KillickError
from killick_core.local.project import checkout_at
from killick_core.model.billing import billing_of
from killick_core.model.call import Call, Ending, Outcome, Speaker
from killick_core.model.conversation import Conversation, Message, Preamble, Role
from killick_core.model.plan import Plan
from killick_core.model.standing import Inventory, opening_of
from killick_core.model.usage import FIVE_MINUTES, ONE_HOUR, Usage
from killick_core.settings import Settings
from killick_core.settings.model import ModelSettings
from memory.brief.learning import Preview
from memory.capture.sources import describe, read_transcript
from memory.capture.transcript import Location, Record, Transcript
from proxy.features import Situation
from proxy.features.compactor import Compactor
from proxy.stores import Stores
from receipts.bookkeeping import enter
from receipts.ledger import Ledger
from receipts.overhead import Spent
from receipts.reading import Scope, list_sessions, read_account
from receipts.summary import Summary, percent_of, summarise

PROVIDERS = {agent.name: agent.provider for agent in AGENTS if agent.notes_usage}


@dataclass
class PastSavings:
    total: Summary
    sessions: list[Summary]  # the one that would have saved most first
    compactions: int
    standing: Spent
    brief: Preview
    problems: list[str]


def profile(sources: Iterable[Location], settings: Settings) -> PastSavings:
    mode = settings.compaction.mode
    compaction = replace(
        settings.compaction, mode="balanced" if mode in ("off", "observe") else mode
    )
    settings = replace(settings, compaction=compaction, model=ModelSettings())
    problems, seen = [], set[tuple[float, Usage | None]]()
    brief, compactions = Preview(), 0
    with tempfile.TemporaryDirectory(prefix="killick-profile-") as folder:
        stores = Stores(Path(folder))
        ledger, compactor = stores.ledger, Compactor(stores)
        try:
            for source in sources:
                try:
                    transcript = _read(source)
                except KillickError as error:
                    problems.append(str(error))
                    continue
                brief.add(transcript)
                for outcome, is_compacted in _replay(transcript, compactor, settings):
                    # A resumed session's file can repeat the calls of the one before it.
                    if (call := (outcome.call.at, outcome.usage)) not in seen:
                        seen.add(call)
                        enter(ledger, outcome)
                        compactions += is_compacted
            total = read_account(ledger, Scope())
            share = percent_of(total.figures.standing_cost, total.figures.cost)
            standing = Spent(share, total.usd(lambda each: each.figures.standing_cost))
            return PastSavings(
                summarise(total), _sessions(ledger), compactions, standing, brief, problems
            )
        finally:
            compactor.stop()
            stores.close()


def _read(source: Location) -> Transcript:
    transcript = read_transcript(source)
    replies = [t for t in transcript.turns if t.role is Role.ASSISTANT and not t.copied]
    if replies and not any(reply.usage for reply in replies):
        raise KillickError(f"{describe(source)}: it notes no token usage")
    return transcript


def _sessions(ledger: Ledger) -> list[Summary]:
    accounts = [read_account(ledger, Scope(session=s)) for s in list_sessions(ledger, Scope())]
    accounts.sort(key=lambda account: account.figures.observed_saving, reverse=True)
    return list(map(summarise, accounts))


def _replay(
    transcript: Transcript, compactor: Compactor, settings: Settings
) -> Iterator[tuple[Outcome, bool]]:
    """Each call, and whether it would have been compacted."""
    for stretch in _stretches(transcript.turns):
        planned, scale = Planned(Plan()), 1.0
        last_at: float | None = None
        for call, usage in _calls(transcript, stretch, settings):
            idle = None if last_at is None else max(call.at - last_at, 0)
            call = replace(call, token_scale=scale)
            covered = planned.plan.covers
            planned = compactor.compact(call, planned.plan, Situation(idle, planned.carried))
            outcome = Outcome(call, Ending.OK, 200, usage, Plan(), Plan(), planned.plan)
            yield (
                replace(outcome, inventory=_inventory(call, usage)),
                planned.plan.covers != covered,
            )
            last_at, scale = call.at, min(max(usage.input / call.conversation.tokens, 0.8), 2.5)


def _stretches(turns: list[Record]) -> list[list[Record]]:
    """The histories between the agent's own compactions."""
    stretches: list[list[Record]] = [[]]
    for turn in turns:
        if turn.restarts:
            stretches.append([])
        if turn.parts or turn.thinking:
            stretches[-1].append(turn)
    return stretches


def _calls(
    transcript: Transcript, turns: list[Record], settings: Settings
) -> Iterator[tuple[Call, Usage]]:
    agent = transcript.source.agent
    project = checkout_at(transcript.directory) if transcript.directory else None
    history: list[Message] = []
    preamble = None
    for before, turn in zip([None, *turns], turns, strict=False):
        if before and turn.usage and turn.usage.input and not turn.copied:
            preamble = preamble or _preamble(agent, turn.usage, history)
            conversation = Conversation(tuple(history), preamble, PROVIDERS[agent] == "anthropic")
            call = Call(
                conversation,
                _speaker(conversation, transcript.thread),
                settings,
                before.at,
                billing_of(PROVIDERS[agent]),
                turn.model,
                agent,
                transcript.session,
                transcript.thread,
                project,
                private=True,  # so that no file's name is written, even to a temporary folder
            )
            yield call, turn.usage
        history.append(turn.message())


def _preamble(agent: str, first: Usage, history: list[Message]) -> Preamble:
    """Transcripts leave out the system prompt and tools, but the first usage gives their size."""
    size = max(first.input - sum(message.tokens for message in history), 0)
    lifetime = (
        (ONE_HOUR if first.cache_write_1h else FIVE_MINUTES)
        if PROVIDERS[agent] == "anthropic"
        else None
    )
    return Preamble(system=" a" * size, cache_ttl=lifetime)


def _inventory(call: Call, usage: Usage) -> Inventory:
    """The preamble's size is the provider's own count, so this undoes the ledger's scaling."""
    conversation = call.conversation
    scaled = round(conversation.preamble.tokens * conversation.tokens / usage.input)
    opening = sum(part.tokens for message in opening_of(conversation) for part in message.standing)
    return Inventory(tokens=scaled + opening)


def _speaker(conversation: Conversation, thread: str) -> Speaker:
    if not any(message.typed for message in conversation.messages[conversation.newest :]):
        return Speaker.TOOL_ROUND
    return Speaker.SUBAGENT if thread else Speaker.HUMAN
