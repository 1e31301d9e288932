"""When a compaction pays, and whether a fold will do.

Carrying dead weight costs a cache read on every call. Removing it costs one rewrite of all that
is kept. As with renting or buying, the time to compact is when the first has caught up with the
second, or at once if the cache has expired and everything must be rewritten anyway. A fold
rewrites only what it keeps of the latest stretch, so it pays much sooner.
"""

from dataclasses import dataclass
from itertools import pairwise

from compaction.analysis.cache import per_epoch
from compaction.analysis.history import History
from compaction.analysis.materials import attachment_pointed_at, attachments_of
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
YOUNG_MESSAGES = 60  # a shorter session is likelier to end before a rewrite has paid
FOLD_SHARE = 0.3  # of a typical opening: about what a fold keeps
FULL_PAYBACK_CALLS = 20  # within which a full compaction must beat a fold


@dataclass(frozen=True)
class Load:
    """The forwarded history, standing context aside."""

    total: int
    settled: int  # the epoch's opening, which a fold leaves alone
    new: int  # the open round, which is written to the cache whatever happens
    fixed: int  # that and the latest prompt, which no compaction removes
    grown: int  # what has come since the epoch began, those two aside


@dataclass(frozen=True)
class Trigger:
    reason: str
    least_saving: float  # a draft that saves less is not worth sending
    must_pay: bool = False  # the cache is warm, and nothing but the bill calls for it
    fold: bool = False


@dataclass(frozen=True)
class Verdict:
    carried: float
    triggers: tuple[Trigger, ...] = ()  # the first that succeeds is sent


def judge(context: Context, plan: Plan, load: Load) -> Verdict:
    """Which new epochs to draft, judged on a guess at their size."""
    if context.too_long:
        return Verdict(0, (Trigger("the provider refused the request as too long", 1),))
    if plan.covers == len(context.conversation.messages):
        return Verdict(context.carried)
    if _misses_attachment(context.conversation, plan):
        reason = "the prompt pointed at an attachment that had been left out"
        return Verdict(context.carried, (Trigger(reason, -context.budget),))
    if load.grown and (reason := _pressure(context, load)):
        return Verdict(context.carried, (Trigger(reason, min(load.total // 10, load.grown // 4)),))
    # For a one-off request, a rewrite would be paid for on every call.
    is_useful = context.budget_is_fixed or _can_look_back(context.conversation)
    if context.one_off or not load.grown or not is_useful:
        return Verdict(context.carried)
    is_cold = (context.idle_seconds or 0) > context.cache_ttl
    if not is_cold and _can_fold(context, plan):
        return _judge_fold(context, load)

    dead = load.total - load.fixed - _expected_opening(context, plan, load)
    carried = context.carried + max(0, dead) * context.terms.read
    least = min(LEAST_GAIN, context.budget)
    if is_cold and dead >= least:
        reason = "the cache had expired, so the rewrite was free"
        return Verdict(carried, (Trigger(reason, least // 2),))
    rewritten = load.total - load.new
    least = max(least, int(rewritten * _least_share(context)))
    if dead >= least and carried >= _price_of_rewriting(context, rewritten - dead):
        reason = "carrying old history had cost as much as a rewrite"
        return Verdict(carried, (Trigger(reason, least, must_pay=True),))
    return Verdict(carried)


def _judge_fold(context: Context, load: Load) -> Verdict:
    stretch, kept = load.total - load.settled - load.new, context.profile.typical * FOLD_SHARE
    carried = context.carried + max(0, stretch - kept) * context.terms.read
    least = max(context.profile.least_fold, stretch * _least_share(context))
    # The open round stays whole behind the join, so a small one is the better moment.
    if stretch - kept < least or carried < _price_of_rewriting(context, kept + load.new / 2):
        return Verdict(carried)
    reason = "the latest stretch had cost as much to carry as to fold"
    fold = Trigger(reason, least, must_pay=True, fold=True)
    premium, earned = (
        context.write_price - context.terms.read,
        FULL_PAYBACK_CALLS * context.terms.read,
    )
    affordable = (load.settled * earned + kept * (earned + premium)) / (earned + premium)
    if affordable < context.profile.typical:
        return Verdict(carried, (fold,))
    full = Trigger("folds had piled up", load.total - load.new - affordable)
    return Verdict(carried, (full, fold))


def shortfall(context: Context, plan: Plan, load: Load, trigger: Trigger, saving: int) -> float:
    """How much more dead weight must cost before a draft that really saves this much pays."""
    dead, carried = saving, 0
    for message in reversed(context.conversation.messages[plan.covers :]):
        dead -= _weight(message)
        if dead <= 0:
            break
        carried += dead * (message.role is Role.ASSISTANT)
    rewritten = load.total - load.new - load.settled * trigger.fold - saving
    return _price_of_rewriting(context, rewritten) - (saving + carried) * context.terms.read


def _price_of_rewriting(context: Context, tokens: float) -> float:
    youth = max(1, YOUNG_MESSAGES / len(context.conversation.messages))
    patience = context.profile.patience * _reluctance(context.conversation) * youth
    return tokens * _premium(context) * patience


def _premium(context: Context) -> float:
    """What a token costs to write again, beyond reading it."""
    return max(context.write_price - context.terms.read, LEAST_PREMIUM * context.terms.read)


def _least_share(context: Context) -> float:
    """How much of what it rewrites a compaction must remove while the cache is warm."""
    earned = PAYBACK_CALLS * context.terms.read
    ratio = min(ENOUGH_SAVED, _premium(context) / earned) if earned else ENOUGH_SAVED
    return ratio / (1 + ratio)


def load_of(context: Context, plan: Plan) -> Load:
    conversation = context.conversation
    messages, prompt = conversation.messages, conversation.latest_prompt
    open_round = max(0, conversation.newest - 1)
    fixed = new = sum(map(_weight, messages[open_round:]))
    settled, first_round = _opening(context, plan)
    total = settled + sum(map(_weight, messages[plan.covers :]))
    grown = sum(map(_weight, messages[first_round:open_round]))
    for injection in plan.injections:
        total += (size := count_tokens(injection.text))
        settled += size * (injection.message < plan.covers)
        grown += size * (first_round <= injection.message < open_round)
    if prompt is not None and prompt < open_round:
        fixed += _weight(messages[prompt])
        grown -= _weight(messages[prompt]) * (prompt >= first_round)
    return Load(total, settled, new, fixed, grown)


@per_epoch
def _opening(context: Context, plan: Plan) -> tuple[int, int]:
    """The epoch's own size, and the round that was open then, which it kept only for being new."""
    then = Conversation(context.conversation.messages[: plan.covers])
    standing = sum(p.part.tokens for p in pieces(then, Plan(plan.epoch)) if p.part.standing)
    return forwarded_tokens(then, Plan(plan.epoch)) - standing, max(0, then.newest - 1)


def _expected_opening(context: Context, plan: Plan, load: Load) -> int:
    """What a full compaction would keep besides the fixed part, judged without drafting one."""
    usual = context.budget
    if not context.budget_is_fixed:
        usual = min(usual, context.profile.typical)
    if plan.epoch is None or plan.epoch.join:
        return usual
    return (usual + load.total - load.fixed - load.grown) // 2


def _can_fold(context: Context, plan: Plan) -> bool:
    """Whether the cache still has an entry at the epoch's end. Early plans asked for none."""
    epoch, spare = plan.epoch, context.conversation.spare_markers
    if not (epoch and epoch.contents) or context.budget_is_fixed:
        return False
    # A marker renews the entry on every call. Without one it lasts from when it was written.
    is_kept = context.now - epoch.at < context.cache_ttl if spare is None else spare > 0
    if not (is_kept and 0 < context.terms.read < context.write_price):
        return False
    return context.conversation.messages[plan.covers].role is Role.ASSISTANT


def _misses_attachment(conversation: Conversation, plan: Plan) -> bool:
    """A picture cannot be added as text, so only a new epoch can bring it back."""
    prompt = conversation.latest_prompt
    if plan.epoch is None or prompt is None or prompt < conversation.newest:
        return False
    at = attachment_pointed_at(History(conversation), prompt)
    if at is None:
        return False
    shown = {piece.source for piece in pieces(conversation, plan)}
    return any((at, place) not in shown for place in attachments_of(conversation.messages[at]))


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
