"""Older steps, cut down to the passages that are worth their tokens."""

from dataclasses import dataclass, replace

from compaction.analysis.activity import is_on_files
from compaction.analysis.excerpts import Excerpt, excerpts_of
from compaction.analysis.forecast import Forecast
from compaction.analysis.history import Step
from compaction.analysis.outputs import OutputKind, Passage
from compaction.analysis.shortening import shorten
from compaction.draft import SHORT_RESULT, Draft
from killick_core.agents.tools import Verb

MARKER_TOKENS = 50
RECORD_TOKENS = 40  # for the gap that a kept step parts in two
GAP_TOKENS = 5
SCRAP_LINES = 5
LOWEST_BAR = 1e-4
RAISE = 1.3

Rated = tuple[int, float, int]  # a passage's position, chance and tokens


@dataclass(frozen=True)
class Offer:
    """What an excerpt has to give, and the cost of giving any of it."""

    excerpt: Excerpt
    overhead: int
    chance_of_call: float
    passages: list[Rated]

    @property
    def cost(self) -> int:
        return self.overhead + sum(tokens for _, _, tokens in self.passages)

    def at(self, bar: float) -> "Offer | None":
        """With only the passages that clear the bar, if they justify the overhead."""
        price = bar / 1000
        taken = [entry for entry in self.passages if entry[1] > price * entry[2]]
        deal = Offer(self.excerpt, self.overhead, self.chance_of_call, taken)
        worth = self.chance_of_call + sum(chance for _, chance, _ in taken)
        return deal if worth > price * deal.cost else None


def keep_working_set(draft: Draft) -> None:
    steps = [s for s in draft.steps if s.use.call_at[0] >= draft.history.horizon]
    older = [step for step in steps if step.use.call_at[0] < draft.tail_from]
    excerpts = excerpts_of(older, tail=steps[len(older) :])
    forecast = Forecast(draft.history, excerpts)
    context = draft.context
    bar = LOWEST_BAR if context.budget_is_fixed else context.profile.bar
    offers = [
        offer_of(excerpt, forecast, _overhead(draft, excerpt), bar)
        for excerpt in excerpts
        if _is_candidate(draft, excerpt.step)
    ]
    offers = _without_repeats(offers, draft) if draft.start else offers
    room = draft.left if context.budget_is_fixed else min(draft.left, context.profile.working_set)
    for excerpt, positions in choose(offers, bar, room):
        draft.keep_step(excerpt.step, "working set", shorten(excerpt, positions, draft.markers))


def offer_of(excerpt: Excerpt, forecast: Forecast, overhead: int, bar: float) -> Offer:
    if forecast.at_best(excerpt) <= overhead * bar / 1000:
        return Offer(excerpt, overhead, forecast.chance_of_call(excerpt), [])
    rated = enumerate(zip(excerpt.passages, forecast.chances(excerpt), strict=True))
    # Counting each passage would take longer than all the rest. Line numbers make this generous.
    result = excerpt.step.use.result
    density = min(1, result.tokens / len(result.text)) if len(result.text) > 400 else 0.3
    passages = [
        (position, chance, int(len(passage.text) * density) + GAP_TOKENS)
        for position, (passage, chance) in rated
        if passage.text and excerpt.is_current(passage)
    ]
    return Offer(excerpt, overhead, forecast.chance_of_call(excerpt), passages)


def choose(offers: list[Offer], bar: float, room: float) -> list[tuple[Excerpt, list[int]]]:
    """What clears the bar, which is raised until that nearly fits, and is then trimmed."""
    if room <= 0:
        return []
    deals = _deals(offers, bar)
    while _cost(deals) > room:
        bar *= RAISE
        dearer = _deals(deals, bar)
        deals = dearer if _cost(dearer) > room else _trimmed(deals, room)
    chosen = ((deal, _without_scraps(deal)) for deal in deals)
    return [(deal.excerpt, kept) for deal, kept in chosen if kept or deal.chance_of_call]


def _without_scraps(deal: Offer) -> list[int]:
    """A few lines of code say nothing without their neighbours, unless they are a definition."""
    positions, passages = [position for position, _, _ in deal.passages], deal.excerpt.passages
    if deal.excerpt.kind is not OutputKind.CODE or len(passages) < 2:
        return positions
    alone = (at for at in positions if at - 1 not in positions and at + 1 not in positions)
    scraps = {at for at in alone if _is_scrap(passages[at])}
    return [at for at in positions if at not in scraps]


def _is_scrap(passage: Passage) -> bool:
    is_inner = passage.text.lstrip("\n")[:1] in " \t})"
    return len(passage.lines) < SCRAP_LINES and (is_inner or not passage.defines)


def _without_repeats(offers: list[Offer], draft: Draft) -> list[Offer]:
    """What stands before a fold's join need not be shown again, unless its file has changed."""
    shown = "\n".join(draft.shown())
    changed = {action.path for step in draft.steps for action in step.changes}

    def only_news(offer: Offer) -> Offer:
        if not changed.isdisjoint(offer.excerpt.step.files):
            return offer
        passages = offer.excerpt.passages
        news = [rated for rated in offer.passages if passages[rated[0]].text not in shown]
        return replace(offer, passages=news)

    return [only_news(offer) for offer in offers]


def _deals(offers: list[Offer], bar: float) -> list[Offer]:
    return [deal for offer in offers if (deal := offer.at(bar))]


def _cost(deals: list[Offer]) -> int:
    return sum(deal.cost for deal in deals)


def _trimmed(deals: list[Offer], room: float) -> list[Offer]:
    """The best value first. Of equal passages, as a long file has, the earliest stay."""
    entries = [
        (chance / tokens, number, (position, chance, tokens))
        for number, deal in enumerate(deals)
        for position, chance, tokens in deal.passages
    ]
    calls = [
        (d.chance_of_call / d.overhead, n, None) for n, d in enumerate(deals) if not d.passages
    ]
    taken: dict[int, list[Rated]] = {}
    for _, number, entry in sorted([*entries, *calls], key=lambda ranked: -ranked[0]):
        cost = (entry[2] if entry else 0) + deals[number].overhead * (number not in taken)
        if cost <= room:
            room -= cost
            taken.setdefault(number, []).extend([entry] if entry else [])
    return [replace(deals[number], passages=sorted(taken[number])) for number in sorted(taken)]


def _is_candidate(draft: Draft, step: Step) -> bool:
    """A closed to-do list, an old plan or an edit that was not made would only mislead."""
    is_void = step.verbs & {Verb.TODO, Verb.PLAN} or (step.failed and is_on_files(step))
    return not (is_void or draft.is_dead(step.use.call_at[0]) or draft.has_whole(step))


def _overhead(draft: Draft, excerpt: Excerpt) -> int:
    use = excerpt.step.use
    reply = draft.messages[use.call_at[0]]
    if draft.has(use.call_at):
        return 1
    if draft.is_indivisible(use.call_at[0]):
        return RECORD_TOKENS + reply.tokens + SHORT_RESULT * len(reply.calls)
    return RECORD_TOKENS + use.call.tokens + min(MARKER_TOKENS, use.result.tokens)
