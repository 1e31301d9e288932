"""A compaction: the stages, in the order in which they claim the budget."""

from compaction.context import Context
from compaction.draft import Draft
from compaction.stages import (
    anchors,
    assignment,
    essentials,
    index,
    late_results,
    summaries,
    transcript,
    working_set,
)
from killick_core.model.plan import Epoch, Kept, Plan

STAGES = (
    transcript.archive_history,
    essentials.keep_standing,
    essentials.keep_latest_prompt,
    essentials.keep_open_round,
    essentials.keep_todos,
    essentials.keep_protected,
    essentials.keep_task,
    essentials.keep_agreements,
    assignment.keep_assignment,
    essentials.keep_tail,
    essentials.keep_proposal,
    anchors.keep_anchors,
    summaries.summarise,
    working_set.keep_working_set,
    late_results.keep_partners,
    index.index_names,
)
REMADE = ("restored", "anchors")  # kinds of injection whose content a new epoch weighs afresh


def compact(context: Context, plan: Plan, budget: int, reason: str) -> tuple[Plan, dict[str, str]]:
    """A plan with a new epoch, and the originals that its markers refer to."""
    draft = Draft(context, budget)
    for stage in STAGES:
        stage(draft)
    epoch = Epoch(len(draft.messages), draft.layout(), reason)

    # What was recalled for the turn in progress stays with it.
    turn_start = context.conversation.latest_prompt or 0
    kept = {slot.message for slot in epoch.layout if isinstance(slot, Kept)}
    injections = tuple(
        injection
        for injection in plan.injections
        if injection.message >= turn_start
        and injection.message in kept
        and injection.kind not in REMADE
    )
    return Plan(epoch, injections, plan.thinking_from), draft.markers.originals
