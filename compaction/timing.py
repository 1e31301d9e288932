"""When a new epoch pays.

Carrying dead weight costs a cache read on every call. Removing it costs one rewrite of all that
is kept. As with renting or buying, the time to compact is when the first has caught up with the
second, or at once if the cache has expired and everything must be rewritten anyway.
"""

from dataclasses import dataclass

from compaction.cache import per_message
from compaction.context import Context
from killick.conversation import Conversation, Message, Role
from killick.plan import Kept, Plan
from killick.view import forwarded_tokens

LEAST_GAIN = 4000  # tokens: a smaller saving is not worth what the agent would forget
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


def judge(context: Context, plan: Plan, load: Load) -> Verdict:
    if context.too_long:
        return Verdict(0, "the provider refused the request as too long", 1)
    if plan.covers == len(context.conversation.messages) or not load.grown:
        return Verdict(context.carried)
    if reason := _pressure(context, load):
        return Verdict(context.carried, reason, min(load.total // 10, load.grown // 4))

    kept = load.fixed + _expected_opening(context, plan, load)
    dead = load.total - kept
    carried = context.carried + max(0, dead) * context.terms.read
    if dead < min(LEAST_GAIN, context.budget):
        return Verdict(carried)
    if (context.idle_seconds or 0) > context.cache_ttl:
        return Verdict(carried, "the cache had expired, so the rewrite was free", dead // 3)
    rewrite = kept * (context.write_price - context.terms.read)
    if carried >= rewrite * context.profile.patience * _reluctance(context.conversation):
        return Verdict(carried, "carrying old history had cost as much as a rewrite", dead // 2)
    return Verdict(carried)


def load_of(conversation: Conversation, plan: Plan) -> Load:
    messages, prompt = conversation.messages, conversation.latest_prompt
    open_round = max(0, conversation.newest - 1)
    fixed = sum(map(_weight, messages[open_round:]))
    if prompt is not None and prompt < open_round:
        fixed += _weight(messages[prompt])
    slots = plan.epoch.layout if plan.epoch else ()
    kept = [slot.message for slot in slots if isinstance(slot, Kept)]
    standing = sum(_standing(messages[at]) for at in (*kept, *range(plan.covers, len(messages))))
    total = forwarded_tokens(conversation, plan) - conversation.preamble.tokens - standing
    # The round that was open when the epoch began was kept only for being new.
    replies = (at for at in reversed(kept) if messages[at].role is Role.ASSISTANT)
    since = range(next(replies, 0), open_round)
    grown = sum(_weight(messages[at]) for at in since if at != prompt)
    return Load(total, fixed, grown)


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


def _reluctance(conversation: Conversation) -> float:
    if conversation.latest_prompt is not None and conversation.latest_prompt >= conversation.newest:
        return 1
    reply = conversation.messages[conversation.newest - 1]
    loses_thinking = conversation.thinking_is_bound and reply.signatures and reply.calls
    return THINKING_PATIENCE if loses_thinking else MID_TURN_PATIENCE


def _weight(message: Message) -> int:
    return message.tokens - _standing(message)


@per_message
def _standing(message: Message) -> int:
    return sum(part.tokens for part in message.parts if part.standing)
