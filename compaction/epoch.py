"""A compaction: the stages, in the order in which they claim the budget."""

from dataclasses import replace

from compaction.context import Context
from compaction.draft import Draft
from compaction.stages import (
    anchors,
    definitions,
    essentials,
    gaps,
    in_hand,
    late_results,
    paths,
    state,
    tiers,
    transcript,
    working_set,
)
from killick_core.model.plan import Epoch, Plan

STAGES = (
    transcript.archive_history,
    transcript.add_preface,
    essentials.keep_standing,
    essentials.keep_latest_prompt,
    essentials.keep_open_round,
    essentials.keep_join,
    essentials.keep_protected,
    in_hand.keep_todos,
    in_hand.keep_requests,
    in_hand.keep_answers,
    in_hand.keep_materials,
    in_hand.keep_notes,
    in_hand.keep_reports,
    essentials.keep_tail,
    tiers.keep_near,
    anchors.keep_anchors,  # what the near tier does not show; rules have room of their own
    tiers.summarise_far,
    state.reserve_room,
    working_set.keep_working_set,
    late_results.keep_partners,
    gaps.mark_gaps,
    state.add_state,
    definitions.list_definitions,
    paths.list_paths,
)
REMADE = ("restored", "anchors")  # kinds of injection whose content a new epoch weighs afresh


def compact(
    context: Context, plan: Plan, budget: int, reason: str, *, fold: bool = False
) -> tuple[Plan, dict[str, str]]:
    """A plan with a new epoch, and the originals that its markers refer to."""
    draft = Draft(context, budget, plan.epoch if fold else None)
    for stage in STAGES:
        stage(draft)
    covers, layout = len(draft.messages), draft.layout()
    epoch = Epoch(covers, layout, reason, draft.start, draft.contents_ref, context.now)

    # What precedes a fold's join must not change. What was recalled for this turn stays with it.
    turn_start = context.conversation.latest_prompt or 0
    injections = tuple(
        each
        for each in plan.injections
        if each.message < draft.start
        or (
            each.message >= turn_start
            and draft.section_of(each.message)
            and each.kind not in REMADE
        )
    )
    return replace(plan, epoch=epoch, injections=injections), draft.markers.originals
