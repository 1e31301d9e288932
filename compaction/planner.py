"""The plan for one call: go on or compact, then bring back what the agent turns to."""

from dataclasses import dataclass, field, replace

from compaction.context import Context
from compaction.epoch import compact
from compaction.markers import Markers
from compaction.restore.carry_over import hand_over
from compaction.restore.prefetch import prefetch_files
from compaction.restore.restoring import restore_materials, restore_stubs, revive_topics
from compaction.timing import judge, load_of, shortfall
from killick_core.model.plan import Plan
from killick_core.model.view import forwarded_tokens

RESTORERS = (restore_stubs, prefetch_files, revive_topics, restore_materials)


@dataclass(frozen=True)
class Planned:
    plan: Plan
    carried: float = 0.0  # what dead weight has cost so far in this epoch
    # The texts that a new plan's markers refer to, by reference. They are committed with it.
    originals: dict[str, str] = field(default_factory=dict)


def plan_call(context: Context, previous: Plan) -> Planned:
    is_retry = any(i.message >= context.conversation.newest for i in previous.injections)
    if is_retry and not context.too_long:
        return Planned(previous, context.carried)
    if previous.history_ttl:
        context = replace(context, history_ttl=previous.history_ttl)
    planned = _go_on_or_compact(context, previous)
    plan, markers = planned.plan, Markers(context.conversation)
    if is_retry and plan is previous:
        return planned
    for restore in RESTORERS if plan.epoch else (hand_over,):
        plan = plan.injecting(*restore(context, plan, markers))
    return Planned(plan, planned.carried, planned.originals | markers.originals)


def _go_on_or_compact(context: Context, plan: Plan) -> Planned:
    conversation = context.conversation
    if not conversation.newest:  # no reply yet, so nothing that the model has seen
        return Planned(plan, 0)
    load = load_of(context, plan)
    verdict = judge(context, plan, load)
    budget = min(context.budget, load.total // 3) if context.too_long else context.budget
    carried = verdict.carried
    for trigger in verdict.triggers:
        fresh, originals = compact(context, plan, budget, trigger.reason, fold=trigger.fold)
        saving = forwarded_tokens(conversation, plan) - forwarded_tokens(conversation, fresh)
        if saving < trigger.least_saving:
            carried = verdict.carried / 2  # there was less dead weight than it seemed
        elif trigger.must_pay and (owed := shortfall(context, plan, load, trigger, saving)) > 0:
            carried = verdict.carried - max(owed, verdict.carried / 4)
        else:
            return Planned(fresh, 0, originals)
    return Planned(plan, carried)
