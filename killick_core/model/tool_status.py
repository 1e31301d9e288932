"""Whether a tool call failed. Few APIs have a flag for it, so most agents say so in the text."""

import re
from enum import Enum, auto

from killick_core.agents import any_agents
from killick_core.agents.tools import Verb, actions
from killick_core.model.conversation import ToolCall, ToolResult

EDGE = 400  # characters at either end of a result, where agents put their own remarks

# Left for `re` to compile on first use, since most hook calls need none of them.
EXIT_STATUS = rf"(?m)^<returncode>(-?\d+)<|{any_agents(lambda agent: agent.exit_status)}"
_ERROR_MESSAGE = (
    r"(?im)\s*(?:<?(?:tool_use_)?error(?:[:>]| \w+ing .*:)(?! *0\b)|failed to |could not "
    r"|(?!no |nothing )(?:[a-z_]+ ){1,3}"
    r"(?:(?:rejected|denied)\b|failed(?::(?! *0\b)|$| for | with )))"
)
_INTERRUPTION = (
    r"(?i)(interrupted|aborted|cancell?ed|rejected) by (the )?user"
    r"|user (doesn't want|cancell?ed|rejected|denied)"
)


class ToolStatus(Enum):
    SUCCEEDED = auto()
    FAILED = auto()
    INTERRUPTED = auto()  # the user stopped or refused it


def status_of(call: ToolCall, result: ToolResult) -> ToolStatus:
    """The API's flag decides, then a stated exit status, then an opening error message."""
    text = result.text
    edges = text if len(text) <= 2 * EDGE else f"{text[:EDGE]}…{text[-EDGE:]}"
    if not result.is_error:
        is_file = len(text) > EDGE and all(action.verb is Verb.READ for action in actions(call))
        if is_file or not text:
            return ToolStatus.SUCCEEDED
        stated = re.search(EXIT_STATUS, edges)
        if not (int(stated[stated.lastindex or 0]) if stated else re.match(_ERROR_MESSAGE, edges)):
            return ToolStatus.SUCCEEDED
    return ToolStatus.INTERRUPTED if re.search(_INTERRUPTION, edges) else ToolStatus.FAILED
