"""When a new epoch pays.

Carrying dead weight costs a cache read on every call. Removing it costs one rewrite of all that
is kept. As with renting or buying, the time to compact is when the first has caught up with the
second, or at once if the cache has expired and everything must be rewritten anyway.
"""

from dataclasses import dataclass
from itertools import pairwise

from compaction.analysis.cache import per_epoch
from compaction.context import Context
from killick_core.memo import per_object
from killick_core.model.conversation import Conversation, Message, Role, Text, Voice
from killick_core.model.plan import Plan
from killick_core.model.tokens import count_tokens
from killick_core.model.view import forwarded_tokens, pieces

LEAST_GAIN = 4000  # tokens: a smaller saving is not worth what the agent would forget
# A session may end at any call, so a rewrite must earn its cost back within so many.
PAYBACK_CALLS = 9
ENOUGH_SAVED = 1.25  # times what is kept: this passes that test at any price
LEAST_PREMIUM = 3  # reads: with no cache a rewrite is free, but each one makes the agent forget
MID_TURN_PATIENCE = 1.3  # a new prompt is the better moment
THINKING_PATIENCE = 3.0  # and far better than a round whose thinking would be lost


@dataclass(frozen=True)
class Load:
    """The forwarded history, standing context aside."""

    total: int
    fixed: int  # the latest prompt and the open round, which no compaction removes
    grown: int  # what has come since the epoch began, those two aside


@dataclass(frozen=True)
class Verdict:
    carried: float
    reason: str = ""  # empty to go on with the current epoch
    least_saving: int = 0  # a draft that saves less is not worth sending
    must_pay: bool = False  # the cache is warm, and nothing but the bill calls for a new epoch


def judge(context: Context, plan: Plan, load: Load) -> Verdict:
    """Whether to draft a new epoch, judged on a guess at its size."""
    if context.too_long:
        return Verdict(0, "the provider refused the request as too long", 1)
    if plan.covers == len(context.conversation.messages) or not load.grown:
        return Verdict(context.carried)
    if reason := _pressure(context, load):
        return Verdict(context.carried, reason, min(load.total // 10, load.grown // 4))
    if context.one_off:  # a rewrite would be paid for on every call
        return Verdict(context.carried)

    kept = load.fixed + _expected_opening(context, plan, load)
    dead = load.total - kept
    carried = context.carried + max(0, dead) * context.terms.read
    least = min(LEAST_GAIN, context.budget)
    if dead < least or not (context.budget_is_fixed or _can_look_back(context.conversation)):
        return Verdict(carried)
    if (context.idle_seconds or 0) > context.cache_ttl:
        return Verdict(carried, "the cache had expired, so the rewrite was free", least // 2)
    least = max(least, int(load.total * _least_share(context)))
    if dead >= least and carried >= _price_of_rewriting(context, kept):
        return Verdict(carried, "carrying old history had cost as much as a rewrite", least, True)
    return Verdict(carried)


def shortfall(context: Context, plan: Plan, load: Load, saving: int) -> float:
    """How much more dead weight must cost before a draft that really saves this much pays."""
    dead, carried = saving, 0
    for message in reversed(context.conversation.messages[plan.covers :]):
        dead -= _weight(message)
        if dead <= 0:
            break
        carried += dead * (message.role is Role.ASSISTANT)
    price = _price_of_rewriting(context, load.total - saving)
    return price - (saving + carried) * context.terms.read


def _price_of_rewriting(context: Context, tokens: int) -> float:
    patience = context.profile.patience * _reluctance(context.conversation)
    return tokens * _premium(context) * patience


def _premium(context: Context) -> float:
    """What a token costs to write again, beyond reading it."""
    return max(context.write_price - context.terms.read, LEAST_PREMIUM * context.terms.read)


def _least_share(context: Context) -> float:
    """How much of the history a compaction must remove while the cache is warm."""
    earned = PAYBACK_CALLS * context.terms.read
    ratio = min(ENOUGH_SAVED, _premium(context) / earned) if earned else ENOUGH_SAVED
    return ratio / (1 + ratio)


def load_of(context: Context, plan: Plan) -> Load:
    conversation = context.conversation
    messages, prompt = conversation.messages, conversation.latest_prompt
    open_round = max(0, conversation.newest - 1)
    fixed = sum(map(_weight, messages[open_round:]))
    opening, first_round = _opening(context, plan)
    total = opening + sum(map(_weight, messages[plan.covers :]))
    grown = sum(map(_weight, messages[first_round:open_round]))
    for injection in plan.injections:
        total += (size := count_tokens(injection.text))
        grown += size * (first_round <= injection.message < open_round)
    if prompt is not None and prompt < open_round:
        fixed += _weight(messages[prompt])
        grown -= _weight(messages[prompt]) * (prompt >= first_round)
    return Load(total, fixed, grown)


@per_epoch
def _opening(context: Context, plan: Plan) -> tuple[int, int]:
    """The epoch's own size, and the round that was open then, which it kept only for being new."""
    then = Conversation(context.conversation.messages[: plan.covers])
    standing = sum(p.part.tokens for p in pieces(then, Plan(plan.epoch)) if p.part.standing)
    return forwarded_tokens(then, Plan(plan.epoch)) - standing, max(0, then.newest - 1)


def _expected_opening(context: Context, plan: Plan, load: Load) -> int:
    """What a new epoch would keep besides the fixed part, judged without drafting one."""
    usual = context.budget
    if not context.budget_is_fixed:
        usual = min(usual, context.profile.typical)
    return (usual + load.total - load.fixed - load.grown) // 2 if plan.epoch else usual


def _pressure(context: Context, load: Load) -> str:
    """A reason that does not wait for pay-back. What cannot be removed is no such reason."""
    if load.total > context.room and load.grown > context.room // 20:
        return "the history was close to the model's window"
    if not context.budget_is_fixed or load.total <= 2 * context.budget:
        return ""
    would_stay_over = load.total - load.grown > 2 * context.budget
    least_growth = context.budget if would_stay_over else context.budget // 4
    return "the history was over twice the budget" if load.grown > least_growth else ""


def _can_look_back(conversation: Conversation) -> bool:
    """Whether the model can act, by tools or by commands in its text. In a plain chat it cannot."""
    if conversation.preamble.tool_names:
        return True
    after_replies = (m for r, m in pairwise(conversation.messages) if r.role is Role.ASSISTANT)
    return any(map(_is_output, after_replies))


def _is_output(message: Message) -> bool:
    pasted = (isinstance(part, Text) and part.voice is Voice.PASTED for part in message.parts)
    return bool(message.results) or (not message.typed and any(pasted))


def _reluctance(conversation: Conversation) -> float:
    if conversation.latest_prompt is not None and conversation.latest_prompt >= conversation.newest:
        return 1
    reply = conversation.messages[conversation.newest - 1]
    loses_thinking = conversation.thinking_is_bound and reply.signatures and reply.calls
    return THINKING_PATIENCE if loses_thinking else MID_TURN_PATIENCE


@per_object
def _weight(message: Message) -> int:
    return message.tokens - sum(part.tokens for part in message.standing)
