"""Older steps, cut down to the passages that are worth their tokens."""

from dataclasses import dataclass

from compaction.draft import SHORT_RESULT, Draft
from compaction.excerpts import Excerpt, excerpts_of
from compaction.forecast import Forecast
from compaction.shortening import shorten

INDEX_RESERVE = 0.1  # of the budget, for the names that follow
MARKER_TOKENS = 50
GAP_TOKENS = 5
LOWEST_BAR = 1e-4
RAISE = 1.3


@dataclass(frozen=True)
class Offer:
    """What an excerpt has to give, and the cost of giving any of it."""

    excerpt: Excerpt
    overhead: int
    chance_of_call: float
    passages: list[tuple[int, float, int]]  # (position, chance, tokens)

    def take(self, bar: float) -> tuple[list[int], int] | None:
        """The passages that clear the bar and their whole cost, if they justify the overhead."""
        price = bar / 1000
        taken = [entry for entry in self.passages if entry[1] > price * entry[2]]
        cost = self.overhead + sum(tokens for _, _, tokens in taken)
        if self.chance_of_call + sum(chance for _, chance, _ in taken) <= price * cost:
            return None
        return [position for position, _, _ in taken], cost


def keep_working_set(draft: Draft) -> None:
    steps = draft.history.steps
    older = [step for step in steps if step.use.call_at[0] < draft.tail_from]
    excerpts = excerpts_of(older, tail=steps[len(older) :])
    forecast = Forecast(draft.history, excerpts)
    offers = [
        offer_of(excerpt, forecast, _overhead(draft, excerpt))
        for excerpt in excerpts
        if not draft.has_whole(excerpt.step) and not draft.is_dead(excerpt.step.use.call_at[0])
    ]
    bar = LOWEST_BAR if draft.context.budget_is_fixed else draft.context.profile.bar
    for excerpt, positions in choose(offers, bar, draft.left - draft.budget * INDEX_RESERVE):
        draft.keep_step(excerpt.step, "working set", shorten(excerpt, positions, draft.markers))


def offer_of(excerpt: Excerpt, forecast: Forecast, overhead: int) -> Offer:
    rated = enumerate(zip(excerpt.passages, forecast.chances(excerpt), strict=True))
    # Counting each passage would take longer than all the rest. Line numbers make this generous.
    result = excerpt.step.use.result
    density = min(1, result.tokens / len(result.text)) if len(result.text) > 400 else 0.3
    passages = [
        (position, chance, int(len(passage.text) * density) + GAP_TOKENS)
        for position, (passage, chance) in rated
        if excerpt.is_current(passage)
    ]
    return Offer(excerpt, overhead, forecast.chance_of_call(excerpt), passages)


def choose(offers: list[Offer], bar: float, room: float) -> list[tuple[Excerpt, list[int]]]:
    """What clears the bar, which is raised until that fits."""
    while True:
        deals = [(offer, deal) for offer in offers if (deal := offer.take(bar))]
        if sum(cost for _, (_, cost) in deals) <= max(room, 0):
            return [(offer.excerpt, positions) for offer, (positions, _) in deals]
        offers = [offer for offer, _ in deals]
        bar *= RAISE


def _overhead(draft: Draft, excerpt: Excerpt) -> int:
    use = excerpt.step.use
    reply = draft.messages[use.call_at[0]]
    if draft.is_indivisible(use.call_at[0]):
        return reply.tokens + SHORT_RESULT * len(reply.calls)
    return use.call.tokens + min(MARKER_TOKENS, use.result.tokens)
