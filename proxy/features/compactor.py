"""Compaction on the wire."""

from dataclasses import replace

from compaction.context import Context
from compaction.planner import plan_call
from killick.call import Call
from killick.plan import Plan
from proxy.features import Decision, Feature, Situation
from receipts.prices import terms_for


class Compactor(Feature):
    def compact(self, call: Call, plan: Plan, situation: Situation) -> Decision:
        """The plan to go on with."""
        if call.settings.compaction.mode == "off":
            return Decision(plan)
        terms = terms_for(call.provider, call.model, call.settings)
        context = Context(
            call.conversation,
            call.settings,
            replace(terms, window=situation.window) if situation.window else terms,
            call.token_scale,
            situation.idle_seconds,
            situation.carried,
            situation.too_long,
        )
        planned = plan_call(context, plan)
        return Decision(planned.plan, planned.carried, planned.originals)
