"""What the model is told to say about memory. Every word is paid for on each later call."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from killick_core.fence import one_line, sanitise
from killick_core.language.words import terms
from killick_core.model.call import Call, Speaker
from killick_core.model.conversation import Role, Text, Voice
from killick_core.model.plan import Plan
from memory.recall.earlier_work import asks_about_earlier_work
from memory.recall.prompts import is_about_the_work, is_lookup, is_question, is_searchable
from memory.recall.routine import ROUTINE
from memory.recall.shown import BRIEF

if TYPE_CHECKING:  # numpy would delay the proxy's start
    from memory.recall.ranking import Hit, Ranking

OPENER = "From Killick memory:"
NOTHING = "Nothing in Killick on this."
NOTHING_RELEVANT = "Nothing relevant in Killick on this."
SAY_NOTHING = (
    f'[Killick] Unless this conversation tells you, open your final reply with "{NOTHING}" and '
    "then answer as usual."
)
ANSWERED = "(Answered by Killick, with no model call. Ask again to reach the model.)"


def banner(call: Call, plan: Plan, ranking: "Ranking", *, shown: bool) -> str:
    """`shown` is whether hits come with this prompt."""
    mode = call.settings.retrieval.banner
    if mode == "off" or call.speaker is not Speaker.HUMAN:
        return ""
    if shown:
        return _for_hits(mode)
    known = plan.shown if mode == "always" or _asks_of_memory(call) else _just_shown(call, plan)
    # The model has read these already. Pointing at one that barely matches only invites a citation.
    any_will_do = mode == "always" or is_lookup(call.prompt)
    meant = (hit.memory.id for hit in ranking.withheld if any_will_do or hit.is_plain)
    if earlier := [id for id in meant if id in known]:
        return _for_hits(mode, earlier)
    if mode == "auto" or not ranking.complete:
        return ""
    if is_searchable(call.prompt) and not ranking.hits and not ranking.withheld:
        return f"[Killick] Unless a KILLICK block follows, {_opening(NOTHING)}"
    return f"[Killick] Please {_opening(NOTHING_RELEVANT)}"


def may_say_nothing(call: Call, plan: Plan) -> bool:
    """By default: if earlier work is asked about, and nothing in view could be the answer."""
    settings, conversation = call.settings.retrieval, call.conversation
    if not settings.enabled or settings.banner != "auto" or call.speaker is not Speaker.HUMAN:
        return False
    # A brief with no item in it only asks the agent to remember.
    brought = [each for each in plan.injections if each.items or each.kind != BRIEF]
    if any(each.message >= conversation.newest for each in brought):
        return False
    if not asks_about_earlier_work(call.prompt):
        return False
    parts = (
        part for message in conversation.messages[: conversation.newest] for part in message.parts
    )
    said = (part.text for part in parts if isinstance(part, Text) and part.voice is Voice.OWN)
    in_view = "\n".join((*said, *(each.text for each in brought))).lower()
    return not in_view or any(
        term[:-1] not in in_view for term in set(terms(call.prompt)) - ROUTINE
    )


def quoted_answer(hits: Sequence["Hit"]) -> str:
    """A whole reply, made of memories verbatim."""
    quotes = (
        "> " + sanitise(f"{hit.memory.text} [{hit.memory.id}]").replace("\n", "\n> ")
        for hit in hits
    )
    return "\n\n".join((OPENER, *quotes, ANSWERED))


def _opening(words: str) -> str:
    return f'open your final reply with "{words}" and then answer as usual.'


def _for_hits(mode: str, earlier: Sequence[str] = ()) -> str:
    """For the hits that come with this prompt, or else for the `earlier` ones, by their ids."""
    what = f"{one_line(', '.join(earlier))} (recalled above)" if earlier else "any of this"
    otherwise = f'open with "{NOTHING_RELEVANT}"' if mode == "always" else "do not mention it."
    return (
        f"[Killick] If {what} is relevant, you must open your final reply with "
        f'"{OPENER}" and cite each [id] you use. If not, {otherwise}'
    )


def _asks_of_memory(call: Call) -> bool:
    """Memory could not know "What did you change?", so its silence is not worth announcing."""
    has_replied = any(message.role is Role.ASSISTANT for message in call.conversation.messages)
    return is_question(call.prompt) and not (has_replied and is_about_the_work(call.prompt))


def _just_shown(call: Call, plan: Plan) -> frozenset[str]:
    """By the brief that comes with this prompt."""
    new = (each for each in plan.injections if each.message >= call.conversation.newest)
    return frozenset(item for injection in new for item in injection.items)
