"""What the model is told to say about memory. Every word is paid for on each later call."""

from collections.abc import Sequence

from killick_core.fence import one_line, sanitise
from killick_core.model.call import Call, Speaker
from killick_core.model.conversation import Role
from killick_core.model.plan import Plan
from memory.recall.prompts import is_about_the_work, is_question, is_searchable
from memory.recall.ranking import Hit, Ranking

OPENER = "From Killick memory:"
NOTHING = "Nothing in Killick on this."
NOTHING_RELEVANT = "Nothing relevant in Killick on this."
ANSWERED = "(Answered by Killick, with no model call. Ask again to reach the model.)"


def banner(call: Call, plan: Plan, ranking: Ranking, *, shown: bool) -> str:
    """`shown` is whether hits come with this prompt."""
    mode = call.settings.retrieval.banner
    if mode == "off" or call.speaker is not Speaker.HUMAN:
        return ""
    if shown:
        return _for_hits(mode)
    if mode == "auto" and not _asks_of_memory(call):
        return ""
    if earlier := [hit.memory.id for hit in ranking.withheld if hit.memory.id in plan.shown]:
        return _for_hits(mode, earlier)
    if not ranking.complete:
        return ""
    if is_searchable(call.prompt) and not ranking.hits and not ranking.withheld:
        return f"[Killick] Unless a KILLICK block follows, {_opening(NOTHING)}"
    return f"[Killick] Please {_opening(NOTHING_RELEVANT)}" if mode == "always" else ""


def quoted_answer(hits: Sequence[Hit]) -> str:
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
