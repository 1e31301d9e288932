"""Standing context on the wire: trims it when a conversation begins, and notes what is used."""

import re
import threading
from dataclasses import replace

from cachetools import LRUCache, TTLCache

from compaction.planner import Planned
from killick_core.agents import agent_named
from killick_core.model.call import Call, Ending, Outcome
from killick_core.model.conversation import is_summary
from killick_core.model.plan import Plan, Standing
from killick_core.model.standing import Inventory, PieceKind, opening_of
from killick_core.settings.standing import StandingSettings
from proxy.dialects.definitions import CHOICE_FIELDS
from proxy.dialects.document import Document
from proxy.features import Feature
from proxy.http.routing import Arrival
from proxy.request import Incoming
from proxy.standing import choosing
from proxy.standing.bringing import brought_back
from proxy.standing.inventory import inventory_of
from proxy.standing.uses import uses_in
from proxy.store.previews import Previewed, save_preview
from proxy.stores import Stores
from receipts.standing import sizes_of

EVERYTHING = StandingSettings("all", instructions_on_demand=True)
NOTED_SECONDS = 60  # for which a use, once recorded, is not written again


class StandingContext(Feature):
    def __init__(self, stores: Stores) -> None:
        self._records, self._plans = stores.ledger.standing, stores.plans
        self._latest = LRUCache[str, Standing | None](256)  # by session
        self._lock = threading.Lock()
        self._noted: TTLCache[tuple[str, str], bool] = TTLCache(4096, NOTED_SECONDS)

    def trim(self, incoming: Incoming, arrival: Arrival, planned: Planned) -> Planned:
        """The plan with its trims, and with whatever of them this call brings back."""
        call, document, plan = incoming.call, incoming.document, planned.plan
        if document and plan.standing:
            inventory = inventory_of(document, call.agent)
            standing = choosing.after_loading(
                plan.standing, call.conversation, agent_named(call.agent)
            )
            if plan.allows("standing") and choosing.has_new_tools(standing, inventory):
                standing = choosing.extend(standing, inventory, self._occasion(call, document))
            plan = plan if standing is plan.standing else replace(plan, standing=standing)
            planned = replace(planned, plan=plan.injecting(*brought_back(call, plan, inventory)))
        elif document and _begins(incoming) and (first := self._begin(incoming, arrival)):
            inventory, plan = inventory_of(document, call.agent), replace(plan, standing=first)
            plan = plan.injecting(*brought_back(call, plan, inventory))
            originals = planned.originals | _originals(inventory, first)
            planned = replace(planned, plan=plan, originals=originals)
        if not call.thread:
            with self._lock:
                self._latest[call.session] = planned.plan.standing
        return planned

    def borrowed(self, incoming: Incoming, arrival: Arrival) -> Plan:
        """For a side request that continues no other: the prefix that its session has, or will."""
        call = incoming.call
        if call.conversation.newest or call.thread:
            return Plan()
        with self._lock:
            if call.session in self._latest:
                return Plan(standing=self._latest[call.session])
        # Any other may begin a conversation, whose next request could not find these trims.
        return Plan(standing=self._begin(incoming, arrival) if arrival.wants_no_reply else None)

    def record(self, outcome: Outcome) -> None:
        call, inventory = outcome.call, outcome.inventory
        if outcome.ending is not Ending.OK or call.private or call.speaker.is_side:
            return
        if not inventory.pieces:
            return
        sizes = sizes_of(inventory, outcome.plan.standing)
        found = {sizes.id, *uses_in(call, outcome.plan, inventory)}
        if new := {name for name in found if (call.session, name) not in self._noted}:
            self._records.note(call, sizes, new - {sizes.id})
            self._noted.update({(call.session, name): True for name in new})
        if not call.conversation.newest and not call.thread:
            self._save_preview(call, inventory)

    def _begin(self, incoming: Incoming, arrival: Arrival) -> Standing | None:
        call, agent = incoming.call, agent_named(incoming.call.agent)
        library = agent.library_user_agent
        if not agent.mcp_name or (
            library and re.search(library, arrival.headers.get("user-agent", ""))
        ):
            return None  # a program's tools are its author's business
        if not incoming.document or incoming.needs_stored_reply or call.partial:
            return None  # its later requests may be partial, and those are never edited
        occasion = self._occasion(call, incoming.document)
        if not occasion.idle and not occasion.settings.instructions_on_demand:
            return None
        return choosing.begin(inventory_of(incoming.document, call.agent), occasion)

    def _occasion(self, call: Call, document: Document) -> choosing.Occasion:
        settings = call.settings.standing
        if call.settings.compaction.mode in ("off", "observe"):
            settings = StandingSettings("off")
        idle = set[str]()
        if call.project and settings.shorten != "off":
            idle = self._records.idle(call.project_id, call.agent, call.session)
        choices = (
            document.raw_fields.get(name, b"").decode(errors="replace") for name in CHOICE_FIELDS
        )
        wishes = "\n".join([call.prompt, *choices])
        return choosing.Occasion(agent_named(call.agent), settings, idle, wishes)

    def _save_preview(self, call: Call, inventory: Inventory) -> None:
        """What the project's next conversation would get with both settings on."""
        idle = self._records.idle(call.project_id, call.agent)
        occasion = choosing.Occasion(agent_named(call.agent), EVERYTHING, idle, "")
        standing = choosing.begin(inventory, occasion)
        trims = {trim.ref: trim for trim in standing.trims} if standing else {}
        previewed = []
        for piece in inventory.pieces:
            if trim := trims.get(piece.ref):
                text = "" if trim.deferred else trim.text
                previewed.append(Previewed(trim.kind, piece.name, piece.source, piece.key, text))
            elif piece.kind is PieceKind.SECTION:
                previewed.append(Previewed(piece.kind, piece.name, piece.source, "", piece.text))
        save_preview(self._plans.database, call, previewed)


def _begins(incoming: Incoming) -> bool:
    """Whether the model has seen nothing of this history, so that nothing is signed or cached."""
    conversation, position = incoming.call.conversation, incoming.position
    if not conversation.newest:
        return True
    if position.parent or position.store_failed:
        return False
    # An agent that has just compacted itself may keep a few replies after its summary.
    is_signed = conversation.thinking_is_bound and any(m.signatures for m in conversation.messages)
    opening = conversation.messages[: len(opening_of(conversation)) + 1]
    return not is_signed and any(is_summary(part) for message in opening for part in message.parts)


def _originals(inventory: Inventory, standing: Standing) -> dict[str, str]:
    """The sections, for `expand`. A tool's definition comes with every request."""
    refs = {trim.ref for trim in standing.trims if trim.kind == PieceKind.SECTION}
    return {piece.ref: piece.text for piece in inventory.pieces if piece.ref in refs}
