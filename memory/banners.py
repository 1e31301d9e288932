"""What the model is told to say about memory. Every word is paid for on each later call."""

from collections.abc import Sequence

from memory.fence import one_line, sanitise
from memory.prompts import is_question
from memory.ranking import Hit, Ranking

OPENER = "From Killick memory:"
NOTHING = "Nothing in Killick on this."
NOTHING_RELEVANT = "Nothing relevant in Killick on this."
ANSWERED = "(Answered by Killick, with no model call. Ask again to reach the model.)"


def banner(mode: str, prompt: str, ranking: Ranking, shown: bool, earlier: Sequence[str]) -> str:
    """`shown` is whether hits come with this prompt, and `earlier` names those that came before."""
    if mode == "off":
        return ""
    wanted = mode == "always" or is_question(prompt)
    if shown or (earlier and wanted):
        what = "any of this" if shown else f"{one_line(', '.join(earlier))} (recalled above)"
        otherwise = f'open with "{NOTHING_RELEVANT}"' if mode == "always" else "do not mention it"
        return (
            f"[Killick] If {what} is relevant, you must open your final reply with "
            f'"{OPENER}" and cite each [id] you use. If not, {otherwise}.'
        ).replace('.".', '."')
    found_nothing = not ranking.hits and not ranking.withheld
    if wanted and found_nothing and ranking.conclusive:
        return (
            f'[Killick] Unless a KILLICK block follows, open your final reply with "{NOTHING}", '
            "then answer as usual."
        )
    if mode == "always" and ranking.conclusive:
        return f'[Killick] Open your final reply with "{NOTHING_RELEVANT}", then answer as usual.'
    return ""


def quoted_answer(hits: Sequence[Hit]) -> str:
    """A whole reply, made of memories verbatim."""
    quotes = (
        "> " + sanitise(f"{hit.memory.text} [{hit.memory.id}]").replace("\n", "\n> ")
        for hit in hits
    )
    return "\n\n".join((OPENER, *quotes, ANSWERED))
