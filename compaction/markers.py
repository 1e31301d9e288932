"""The words in which Killick says what it left out and how to get it back."""

import re
from functools import cached_property

from killick_core.agents import AGENTS
from killick_core.fence import inert_line
from killick_core.model.conversation import Conversation, Part, Role
from killick_core.model.plan import reference

_EXPAND_TOOL = re.compile(r"killick\W*_*expand$", re.IGNORECASE)
_LISTINGS = [(re.compile(a.mcp_listing, re.MULTILINE), a.mcp_tool) for a in AGENTS if a.mcp_tool]


class Markers:
    """Writes markers, and collects the originals that they refer to."""

    def __init__(self, conversation: Conversation) -> None:
        self.originals: dict[str, str] = {}
        self._conversation = conversation

    @cached_property
    def _tool(self) -> str:
        """Killick's `expand` tool, if the agent has it. Some list only its server."""
        preamble, messages = self._conversation.preamble, self._conversation.messages
        system = [part.text for m in messages if m.role is Role.SYSTEM for part in m.parts]
        texts = (preamble.system, *system)
        listed = (name for listing, name in _LISTINGS if any(map(listing.search, texts)))
        offered = filter(_EXPAND_TOOL.search, preamble.tool_names)
        return next(offered, "") or next(listed, "").format("expand")

    def archive(self, original: str) -> str:
        ref = reference(original)
        self.originals[ref] = original
        return ref

    def command(self, ref: str) -> str:
        return f"call {self._tool} with ref {ref}" if self._tool else f"run `killick expand {ref}`"

    def left_out(self, what: str, part: Part, *remarks: str) -> str:
        """Stands at the top of a tool result that is no longer whole."""
        way_back = self.command(self.archive(part.original))
        said = " ".join((f"Killick left out {what}; the source is intact.", *remarks))
        return f"[{said} For the original, {way_back}]"

    def brought_back(self, what: str, original: str, *remarks: str) -> str:
        """Sets something old apart from the new tool result that carries it."""
        said = " ".join((f"Not part of this result: Killick brought back {what}.", *remarks))
        return f"[{inert_line(said, 400)} For the original, {self.command(self.archive(original))}]"

    def preface(self, contents: str) -> str:
        options = "" if self._tool else " (add `--grep TEXT` or `--lines A-B` for a part)"
        return (
            "[Killick left out older messages to save tokens. Nothing is lost and your files are "
            f"intact. For the list of what was left out, {self.command(contents)}; any other ref "
            f"opens the same way{options}. Read a file again before you edit lines not shown.]"
        )
