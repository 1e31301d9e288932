"""What a plan does to a request, measured in Killick's own tokens."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from killick_core.model.conversation import Conversation, Text, ToolUse
from killick_core.model.plan import Injection, Kept, Note, Plan
from killick_core.model.view import forwarded_tokens, pieces

COMPACTIONS_OWN = frozenset({"restored", "anchors", "topic"})  # injections that are not memory

# `killick expand REF` in a shell, or the MCP tool of that name.
_EXPANSION = re.compile(r"expand\b.{1,40}?\b[0-9a-f]{12}\b", re.DOTALL)


@dataclass(frozen=True)
class Edits:
    epoch: str = ""  # the same for two requests if one extends the other
    removed: int = 0  # net, so negative if the request grew
    summaries: int = 0
    injected: int = 0


def measure(conversation: Conversation, plan: Plan) -> Edits:
    if plan.is_empty:
        return Edits()
    layout = plan.epoch.layout if plan.epoch else ()
    summaries = sum(tokens_of(slot.text) for slot in layout if isinstance(slot, Note))
    injected = 0
    for injection in sent_injections(plan):
        if injection.kind in COMPACTIONS_OWN:
            summaries += tokens_of(injection.text)
        else:
            injected += tokens_of(injection.text)
    rewrites = plan.epoch or plan.thinking_from
    return Edits(
        epoch=f"{plan.covers}.{len(layout)}.{plan.thinking_from}" if rewrites else "",
        removed=conversation.tokens - forwarded_tokens(conversation, plan),
        summaries=summaries,
        injected=injected,
    )


def settled_tokens(conversation: Conversation, plan: Plan) -> int:
    """The size of the history before a fold's join, which stays cached."""
    join = plan.epoch.join if plan.epoch else 0
    forwarded = pieces(conversation, plan) if join else ()
    before = takewhile(lambda piece: not piece.source or piece.source[0] < join, forwarded)
    return sum(piece.part.tokens for piece in before)


def is_expansion(use: ToolUse) -> bool:
    """Whether the agent was fetching something that compaction left out."""
    return _EXPANSION.search(use.call.text, 0, 1000) is not None


@lru_cache(maxsize=256)
def tokens_of(text: str) -> int:
    return Text(text).tokens


def sent_injections(plan: Plan) -> list[Injection]:
    if not plan.epoch or all(each.message >= plan.covers for each in plan.injections):
        return list(plan.injections)
    kept = {slot.message for slot in plan.epoch.layout if isinstance(slot, Kept)}
    return [each for each in plan.injections if each.message >= plan.covers or each.message in kept]
