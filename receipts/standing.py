"""What standing context cost a call, and what trimming it saved.

Trims are undone first, so the direct-cost model sees a call whose standing context is whole.
"""

import json
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import Any

from killick_core.model.call import Outcome
from killick_core.model.plan import Standing, reference
from killick_core.model.standing import BROUGHT_BACK, Inventory, PieceKind, StandingPiece, trims_in
from killick_core.model.usage import Usage
from killick_core.model.view import forwarded_tokens
from receipts.direct import MAX_SCALE
from receipts.edits import COMPACTIONS_OWN, sent_injections, tokens_of
from receipts.entries import CallEntry, Figures
from receipts.prices import Tariff
from receipts.standing_records import Size, Sizes

_CAUSES: dict[str, str] = {PieceKind.MCP_TOOL: "by_mcp_tools", PieceKind.SECTION: "by_instructions"}
_WRITES = ("cache_write_1h", "cache_write")
_CATEGORIES = ("cache_read", *_WRITES, "fresh")  # in a request's order
_OTHER_CAUSE = "by_built_ins"


@lru_cache(maxsize=32)
def sizes_of(inventory: Inventory, standing: Standing | None) -> Sizes:
    saved = {trim.ref: max(trim.saved, 0) for trim in standing.trims} if standing else {}

    def size(piece: StandingPiece) -> Size:
        sizes = (piece.tokens, piece.short_tokens, piece.tokens - saved.get(piece.ref, 0))
        return Size(piece.kind, piece.name, piece.source, piece.key, *sizes)

    pieces = json.dumps(list(map(size, inventory.pieces)))
    return Sizes(reference(pieces), pieces)


class StandingShare:
    """The part of one call's usage that is standing context."""

    def __init__(self, outcome: Outcome, usage: Usage, tariff: Tariff, pause: float) -> None:
        self._outcome, self._usage, self._tariff = outcome, usage, tariff
        conversation = outcome.call.conversation
        self._trimmed = Counter[tuple[str, bool]]()  # by cause, and whether in the preamble
        for trim in trims_in(conversation, outcome.plan.standing):
            self._trimmed[_CAUSES.get(trim.kind, _OTHER_CAUSE), trim.in_preamble] += trim.saved
        sent = forwarded_tokens(conversation, outcome.plan) - self._trimmed.total()
        measured = min(usage.input / max(sent, 1), MAX_SCALE)
        self._scale = outcome.call.token_scale if outcome.served else measured
        self._savings = Counter[str]()
        self.whole = usage  # what the provider would have reported without the trims
        for (cause, in_preamble), tokens in self._trimmed.items():
            self._undo(cause, self._grown(self.whole, tokens, in_preamble))
        early = [cause for (cause, in_preamble), _ in self._trimmed.most_common() if in_preamble]
        was_cached = pause <= (conversation.preamble.cache_ttl or 0) and not conversation.newest
        if early and was_cached and not usage.cache_read and usage.input > usage.fresh:
            # The trims have changed since the last conversation, and cost this one its cache hit.
            preamble = round(self._scale * conversation.preamble.tokens)
            self._undo(early[0], _read(self.whole, preamble))

    def applied(self, entry: CallEntry) -> CallEntry:
        """An entry that was worked out from `whole`, with what was really paid, and why."""
        outcome, figures = self._outcome, self._figures(entry.figures)
        if outcome.call.private:
            return replace(entry, figures=figures)
        sizes = sizes_of(outcome.inventory, outcome.plan.standing)
        return replace(entry, figures=figures, inventory=sizes.id)

    def _undo(self, cause: str, usage: Usage) -> None:
        self._savings[cause] += self._tariff.cost(usage) - self._tariff.cost(self.whole)
        self.whole = usage

    def _figures(self, figures: Figures) -> Figures:
        usage, inventory, cost = self._usage, self._outcome.inventory, self._tariff.cost
        tokens = max(inventory.tokens - self._trimmed.total(), 0)
        without_own = self._grown(usage, -inventory.own_tokens, in_preamble=True)
        own, own_read = cost(usage) - cost(without_own), usage.cache_read - without_own.cache_read
        causes = self._savings.copy()
        causes.update(self._brought_back(figures))
        added = {cause: getattr(figures, cause) + amount for cause, amount in causes.items()}
        return figures._replace(
            **{category: getattr(usage, category) for category in _CATEGORIES},
            **added,
            cost=figures.cost - self._savings.total(),
            direct_cost=figures.direct_cost - own,
            direct_tokens=figures.direct_tokens - (usage.input - without_own.input),
            direct_cache_read=figures.direct_cache_read - own_read,
            by_own_tools=-own,
            standing_tokens=tokens,
            standing_cost=cost(_first(usage, round(self._scale * tokens))),
        )

    def _brought_back(self, figures: Figures) -> Counter[str]:
        """Moves the cost of what came back to the saving that it came out of."""
        plan, moved = self._outcome.plan, Counter[str]()
        if plan.standing is None:
            return moved
        added = [each for each in sent_injections(plan) if each.kind not in COMPACTIONS_OWN]
        cost, tokens = figures.by_injections, sum(tokens_of(each.text) for each in added)
        for each in added:
            if kind := BROUGHT_BACK.get(each.kind):
                share = round(cost * tokens_of(each.text) / tokens)
                cost, tokens = cost - share, tokens - tokens_of(each.text)
                moved[_CAUSES.get(kind, _OTHER_CAUSE)] += share
                moved["by_injections"] -= share
        if plan.epoch is None:  # so only a section can have been fetched
            moved["by_instructions"] += figures.by_expansions
            moved["by_expansions"] -= figures.by_expansions
        return moved

    def _grown(self, usage: Usage, tokens: int, in_preamble: bool) -> Usage:
        """With more standing context, or less, billed as the rest of it was."""
        if not tokens:
            return usage
        preamble, whole = self._outcome.call.conversation.preamble, self._outcome.inventory.tokens
        trimmed = sum(saved for (_, early), saved in self._trimmed.items() if early)
        middle = (preamble.tokens - trimmed + whole - self._trimmed.total()) / 2
        # Any hit counts for the preamble: in doubt the direct request gets the cheaper price.
        if self._usage.cache_read > (0 if in_preamble else self._scale * middle):
            category = "cache_read"
        else:  # the longer lifetime comes first in a request
            order = _WRITES if in_preamble else reversed(_WRITES)
            category = next((name for name in order if getattr(self._usage, name)), "fresh")
        size = max(getattr(usage, category) + round(self._scale * tokens), 0)
        changed: dict[str, Any] = {category: size}
        return replace(usage, **changed)


def _first(usage: Usage, tokens: int) -> Usage:
    """The start of a request: what was read from the cache, then what was written to it."""
    taken: dict[str, Any] = {}
    for category in _CATEGORIES:
        taken[category] = min(getattr(usage, category), tokens)
        tokens -= taken[category]
    return Usage(**taken)


def _read(usage: Usage, tokens: int) -> Usage:
    """With the start of the request read from the cache."""
    start = _first(usage, tokens)
    rest: dict[str, Any] = {
        name: getattr(usage, name) - getattr(start, name) for name in _CATEGORIES
    }
    return replace(replace(usage, **rest), cache_read=start.input)
