"""Whether a conversation has Killick's MCP tools, and what its agent calls them."""

import re

from killick_core.agents import AGENTS
from killick_core.model.conversation import Conversation, Role

_LISTINGS = [(re.compile(a.mcp_listing, re.MULTILINE), a.mcp_tool) for a in AGENTS if a.mcp_tool]


def offered_tool(conversation: Conversation, name: str) -> str:
    """Empty if the agent does not have it. Some list only its server."""
    preamble, messages = conversation.preamble, conversation.messages
    system = [part.text for m in messages if m.role is Role.SYSTEM for part in m.parts]
    texts = (preamble.system, *system)
    listed = (form for listing, form in _LISTINGS if any(map(listing.search, texts)))
    offered = filter(re.compile(rf"(?i)killick\W*_*{name}$").search, preamble.tool_names)
    return next(offered, "") or next(listed, "").format(name)
