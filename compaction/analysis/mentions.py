"""Which names each message mentions, and in what capacity."""

from collections import defaultdict
from enum import StrEnum

from compaction.analysis.cache import per_text
from compaction.analysis.history import actions_in
from compaction.analysis.names import names_in
from compaction.analysis.outputs import unwrapped
from killick_core.agents.shell import without_heredocs
from killick_core.agents.tools import Verb
from killick_core.memo import per_object
from killick_core.model.conversation import Message, Role, Text, ToolCall


class Way(StrEnum):
    TYPED = "typed"  # by the user
    SAID = "said"  # by the agent, in a reply or its thinking
    PLANNED = "planned"  # in a to-do list, a plan or a sub-agent's brief
    USED = "used"  # in a path, a pattern or a command
    PASSED = "passed"  # in any argument of a call that changes no file
    WRITTEN = "written"  # into a file
    PRINTED = "printed"  # by a tool, or in a notice


Mentions = tuple[tuple[Way, tuple[str, ...]], ...]


@per_object
def mentions_in(message: Message) -> Mentions:
    """One entry for each way. Each tool result has its own, since their lengths matter."""
    texts = defaultdict[Way, list[str]](list)
    texts[Way.SAID].append(message.thinking)
    for place, part in enumerate(message.parts):
        if isinstance(part, ToolCall):
            done = actions_in(message)[place]
            verbs = {action.verb for action in done}
            texts[Way.USED] += (f"{a.path} {without_heredocs(a.detail)}" for a in done)
            texts[_way_of(verbs)].append(part.text)
        elif isinstance(part, Text) and message.role is Role.ASSISTANT:
            texts[Way.SAID].append(part.text)
        elif isinstance(part, Text) and part.typed:
            texts[Way.TYPED].append(part.text)
        elif not part.standing:
            texts[Way.PRINTED].append(unwrapped(part.text))
    printed = [(Way.PRINTED, text) for text in texts.pop(Way.PRINTED, [])]
    sources = [*((way, "\n".join(pieces)) for way, pieces in texts.items()), *printed]
    return tuple((way, names) for way, text in sources if (names := _names_in(text)))


# The newest message comes back as another object, once the cache marker has moved off it.
_names_in = per_text(0.25)(names_in)


def _way_of(verbs: set[Verb]) -> Way:
    if verbs & {Verb.TODO, Verb.PLAN, Verb.DELEGATE, Verb.ASK}:
        return Way.PLANNED
    if any(verb.changes for verb in verbs):
        return Way.WRITTEN
    return Way.USED if Verb.OTHER in verbs else Way.PASSED
