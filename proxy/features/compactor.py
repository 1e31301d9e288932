"""Compaction on the wire."""

from killick.call import Call
from killick.plan import Plan
from proxy.features import Decision, Feature, Situation


class Compactor(Feature):
    def compact(self, call: Call, plan: Plan, situation: Situation) -> Decision:
        """The plan to go on with."""
        return Decision(plan)
