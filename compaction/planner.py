"""The plan for one call: go on or compact, then bring back what the agent turns to."""

from dataclasses import dataclass, field

from compaction.context import Context
from compaction.epoch import compact
from compaction.markers import Markers
from compaction.prefetch import prefetch_files
from compaction.restoring import restore_stubs, revive_topics
from compaction.timing import judge, load_of
from killick.plan import Plan
from killick.view import forwarded_tokens

RESTORERS = (restore_stubs, prefetch_files, revive_topics)


@dataclass(frozen=True)
class Planned:
    plan: Plan
    carried: float
    originals: dict[str, str] = field(default_factory=dict)  # by reference


def plan_call(context: Context, previous: Plan) -> Planned:
    conversation = context.conversation
    if not conversation.newest:  # no reply yet, so nothing that the model has seen
        return Planned(previous, 0)
    planned = _go_on_or_compact(context, previous)
    plan, markers = planned.plan, Markers(conversation.preamble)
    is_retry = any(injection.message >= conversation.newest for injection in plan.injections)
    if plan.epoch is None or (is_retry and plan is previous):
        return planned
    for restore in RESTORERS:
        plan = plan.injecting(*restore(context, plan, markers))
    return Planned(plan, planned.carried, planned.originals | markers.originals)


def _go_on_or_compact(context: Context, plan: Plan) -> Planned:
    conversation = context.conversation
    load = load_of(conversation, plan)
    verdict = judge(context, plan, load)
    if not verdict.reason:
        return Planned(plan, verdict.carried)
    budget = min(context.budget, load.total // 3) if context.too_long else context.budget
    fresh, originals = compact(context, plan, budget, verdict.reason)
    saving = forwarded_tokens(conversation, plan) - forwarded_tokens(conversation, fresh)
    if saving < verdict.least_saving:
        return Planned(plan, verdict.carried / 2)  # there was less dead weight than it seemed
    return Planned(fresh, 0, originals)
