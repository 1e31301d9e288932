"""Which names each message mentions, and in what capacity."""

import re
from collections import defaultdict
from enum import StrEnum

from compaction.analysis.history import actions_in
from compaction.analysis.names import is_file, names_in
from compaction.analysis.outputs import unwrapped
from killick_core.memo import per_object
from killick_core.model.conversation import Message, Role, Text, ToolCall, ToolResult


class Way(StrEnum):
    SAID = "said"  # by the user, or by the agent in a reply or its thinking
    USED = "used"  # in the arguments of a call that changes no file
    WRITTEN = "written"  # into a file


Mentions = tuple[tuple[Way, tuple[str, ...]], ...]

_PREFIX = re.compile(r"^(?:\.|[ab])/")  # of a relative path, or one in a diff
# Of an address, or of a path with a variable or a wildcard in it.
_FRAGMENT = re.compile(r"//|/[^/]*$|\.\.\.|\.\w+$")
# One in quotes or after a hit's line number is a string in some code, and seldom a file.
_PATH = re.compile(r"""(?<![\w@~./+"'`-])[\w@~./+-]{4,300}""")
_HIT_TEXT = re.compile(r"(?m)^\d+[:-].*|(?<=[a-z])([:-])\d+\1(?!\S*\.\w+$).*")


@per_object
def mentions_in(message: Message) -> Mentions:
    """One entry for each way."""
    texts = defaultdict[Way, list[str]](list)
    texts[Way.SAID].append(message.thinking)
    for place, part in enumerate(message.parts):
        if isinstance(part, ToolCall):
            changes = any(action.verb.changes for action in actions_in(message)[place])
            texts[Way.WRITTEN if changes else Way.USED].append(part.text)
        elif isinstance(part, Text) and (part.typed or message.role is Role.ASSISTANT):
            texts[Way.SAID].append(part.text)
    found = ((way, names_in("\n".join(pieces))) for way, pieces in texts.items())
    return tuple((way, names) for way, names in found if names)


@per_object
def paths_printed(result: ToolResult) -> tuple[str, ...]:
    text = _HIT_TEXT.sub("", unwrapped(result.text))
    runs = (run.rstrip(".") for run in _PATH.findall(text) if "." in run)
    paths = (run for run in dict.fromkeys(runs) if is_file(run) and not _FRAGMENT.match(run))
    return tuple(_PREFIX.sub("", path) for path in paths)
