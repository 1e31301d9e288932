"""Settings of standing context."""

from dataclasses import dataclass
from typing import Literal

from killick_core.settings.fields import project_setting


@dataclass(frozen=True)
class StandingSettings:
    shorten: Literal["off", "mcp", "all"] = project_setting(
        "mcp", "What to shorten after ten sessions unused: MCP tools, or `all` that can be spared."
    )
    instructions_on_demand: bool = project_setting(
        False, "Send long instruction files' reference sections only when they are needed."
    )

    def trims(self, kind: str) -> bool:
        """Whether pieces of this `PieceKind` are trimmed."""
        if kind == "section":
            return self.instructions_on_demand
        return self.shorten == "all" or (self.shorten == "mcp" and kind == "mcp_tool")
