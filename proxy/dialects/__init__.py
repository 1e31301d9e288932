"""The model APIs.

A *dialect* knows one API's JSON. Its history is a list of *items*, which `document` reads into
the shared `Conversation` and `render` writes out again under a plan. A dialect never
orchestrates, and never translates between providers.
"""

from proxy.dialects.base import Dialect
from proxy.dialects.chat import Chat
from proxy.dialects.clouds import Bedrock, Vertex
from proxy.dialects.gemini import Gemini
from proxy.dialects.messages import Messages
from proxy.dialects.responses import Responses

__all__ = ["BEDROCK", "CHAT", "GEMINI", "MESSAGES", "RESPONSES", "VERTEX", "Dialect", "dialect_for"]

MESSAGES, RESPONSES, CHAT, GEMINI = Messages(), Responses(), Chat(), Gemini()
BEDROCK, VERTEX = Bedrock(), Vertex()
DIALECTS = (MESSAGES, RESPONSES, CHAT, GEMINI, BEDROCK, VERTEX)


def dialect_for(path: str) -> Dialect | None:
    path = path.rstrip("/")
    if "/threads/" in path:  # the Assistants API has a /messages of its own
        return None
    return next((d for d in DIALECTS if d.serves(path)), None)
