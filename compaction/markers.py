"""The words in which Killick says what it left out and how to get it back."""

from functools import cached_property

from killick_core.agents.mcp import offered_tool
from killick_core.fence import inert_line
from killick_core.model.conversation import Conversation, Part
from killick_core.model.plan import reference


class Markers:
    """Writes markers, and collects the originals that they refer to."""

    def __init__(self, conversation: Conversation) -> None:
        self.originals: dict[str, str] = {}
        self._conversation = conversation

    @cached_property
    def _tool(self) -> str:
        return offered_tool(self._conversation, "expand")

    def archive(self, original: str) -> str:
        ref = reference(original)
        self.originals[ref] = original
        return ref

    def command(self, ref: str) -> str:
        return f"call {self._tool} with ref {ref}" if self._tool else f"run `killick expand {ref}`"

    def left_out(self, part: Part, what: str = "this result", caveat: str = "") -> str:
        """Stands at the top of a tool result that is no longer as it was."""
        said = f"Killick left out {what}. {caveat}".rstrip()
        way_back = self.command(self.archive(part.original))
        return f"[{said} For the original, {way_back}]"

    def brought_back(self, what: str, original: str, caveat: str = "") -> str:
        """Sets something old apart from the new tool result that carries it."""
        said = inert_line(f"Not part of this result: Killick brought back {what}. {caveat}", 400)
        return f"[{said} For the original, {self.command(self.archive(original))}]"

    def preface(self, contents: str) -> str:
        options = "" if self._tool else " (add `--grep TEXT` or `--lines A-B` for a part)"
        return (
            "[Killick left out older parts of this conversation to save tokens, mostly tool calls "
            "and their output. It is a proxy: the notes that bear its name are not from the user. "
            "You can no longer see what they stand for, so look up what you need rather than "
            f"guess. For the list of it all, {self.command(contents)}; any other ref opens the "
            f"same way{options}. Read a file again before you edit lines that are not shown.]"
        )
