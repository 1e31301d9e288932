"""What the model is told to say about memory. Every word is paid for on each later call."""

from collections.abc import Sequence

from memory.fence import one_line, sanitise
from memory.prompts import is_question, is_searchable
from memory.ranking import Hit, Ranking

OPENER = "From Killick memory:"
NOTHING = "Nothing in Killick on this."
NOTHING_RELEVANT = "Nothing relevant in Killick on this."
ANSWERED = "(Answered by Killick, with no model call. Ask again to reach the model.)"


def banner(mode: str, prompt: str, ranking: Ranking, shown: bool, earlier: Sequence[str]) -> str:
    """`shown` is whether hits come with this prompt, and `earlier` names those that came before."""
    always = mode == "always"
    if mode == "off" or not (shown or always or is_question(prompt)):
        return ""
    if shown or earlier:
        what = "any of this" if shown else f"{one_line(', '.join(earlier))} (recalled above)"
        otherwise = f'open with "{NOTHING_RELEVANT}"' if always else "do not mention it."
        return (
            f"[Killick] If {what} is relevant, you must open your final reply with "
            f'"{OPENER}" and cite each [id] you use. If not, {otherwise}'
        )
    if not ranking.complete:
        return ""
    if is_searchable(prompt) and not ranking.hits and not ranking.withheld:
        return f"[Killick] Unless a KILLICK block follows, {_opening(NOTHING)}"
    return f"[Killick] Please {_opening(NOTHING_RELEVANT)}" if always else ""


def quoted_answer(hits: Sequence[Hit]) -> str:
    """A whole reply, made of memories verbatim."""
    quotes = (
        "> " + sanitise(f"{hit.memory.text} [{hit.memory.id}]").replace("\n", "\n> ")
        for hit in hits
    )
    return "\n\n".join((OPENER, *quotes, ANSWERED))


def _opening(words: str) -> str:
    return f'open your final reply with "{words}" and then answer as usual.'
