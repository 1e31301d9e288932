"""Whether the model has a memory before it already, so that it need not be told again."""

from killick_core.fence import one_line
from killick_core.model.conversation import Conversation, Role, Text
from killick_core.model.plan import Plan
from killick_core.model.view import pieces
from killick_core.redact import REDACTED
from memory.store.records import Memory, Origin

RECALL, BRIEF, NEW_RULES = "recall", "brief", "rules"
_QUOTING = (RECALL, BRIEF, NEW_RULES)  # the kinds of injection that show a memory's own words
SHORTEST_CLIP = 300  # characters of a memory that are shown, however many share the budget


def was_shown(memory: Memory, plan: Plan) -> bool:
    """In this epoch, and in its present wording."""
    if memory.id not in plan.shown:
        return False
    gist = one_line(memory.rule.statement if memory.rule else memory.text)[: SHORTEST_CLIP - 2]
    showings = (injection for injection in plan.injections if memory.id in injection.items)
    return any(each.kind not in _QUOTING or gist in each.text for each in showings)


def is_in_view(memory: Memory, conversation: Conversation, plan: Plan) -> bool:
    """Whether the model can still read the words from which a memory was learned."""
    if memory.origin not in (Origin.STATED, Origin.ACCEPTED):
        return False
    role = Role.USER if memory.origin is Origin.STATED else Role.ASSISTANT
    quote = max((memory.quote or memory.text).split(REDACTED), key=len)
    return any(
        piece.role is role and isinstance(piece.part, Text) and quote in piece.part.text
        for piece in pieces(conversation, plan)
        if piece.section not in _QUOTING
    )
