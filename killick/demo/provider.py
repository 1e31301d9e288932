"""A stand-in for Anthropic Messages: scripted replies, billed through a prompt cache."""

import hashlib
import re
from collections import deque
from email.utils import parsedate_to_datetime
from functools import cache

from aiohttp import web

from killick_core.model.conversation import Json, flatten
from killick_core.model.tokens import count_tokens
from killick_core.model.usage import FIVE_MINUTES
from proxy.dialects.markers import blocks_of

LOOK_BACK = 20  # blocks searched behind a marker for an earlier cache entry

_BRIEFED = re.compile(r"--- KILLICK STANDING RULES.*\n- (\[[\w-]+\]) (.*)\n.*")
_tokens = cache(count_tokens)


class Provider:
    def __init__(self) -> None:
        self.replies = deque[list[Json]]()
        self.added = ""  # what followed the user's words in the latest prompt
        self.briefed: re.Match[str] | None = None  # the rule that a brief in that request holds
        self._expiry: dict[bytes, float] = {}

    async def handle(self, request: web.Request) -> web.Response:
        body = await request.json()
        last = blocks_of(body["messages"][-1]["content"])
        if last[0]["type"] == "text":
            self.added = "\n".join(block["text"] for block in last[1:])
        self.briefed = _BRIEFED.search(flatten(body["messages"]))
        content = self._obeying_banner(self.replies.popleft())
        now = parsedate_to_datetime(request.headers["date"]).timestamp()
        usage = self._charge(body, now) | {"output_tokens": _tokens(flatten(content))}
        reply = {"type": "message", "role": "assistant", "model": body["model"]}
        return web.json_response(reply | {"content": content, "usage": usage})

    def _obeying_banner(self, scripted: list[Json]) -> list[Json]:
        """Like a model, it can cite only what reached it."""
        memory = self.briefed
        if memory and "From Killick memory:" in self.added and scripted[-1]["type"] == "text":
            return [{"type": "text", "text": f"From Killick memory:\n> {memory[2]} {memory[1]}"}]
        return scripted

    def _charge(self, body: Json, now: float) -> Json:
        history = (block for message in body["messages"] for block in blocks_of(message["content"]))
        prefix, total = b"", 0
        prefixes: list[tuple[bytes, int]] = []
        marks: list[int] = []
        for block in (*body["tools"], *body["system"], *history):
            if block.pop("cache_control", None):
                marks.append(len(prefixes))
            text = flatten(block.get("text") or block.get("content") or block.get("input") or block)
            prefix, total = (
                hashlib.sha256(prefix + text.encode()).digest(),
                total + _tokens(text) + 4,
            )
            prefixes.append((prefix, total))
        searched = {at for mark in marks for at in range(max(0, mark - LOOK_BACK), mark + 1)}
        hits = sorted(at for at in searched if self._expiry.get(prefixes[at][0], 0) >= now)
        for at in (*marks, *hits[-1:]):
            self._expiry[prefixes[at][0]] = now + FIVE_MINUTES
        read, cached = (prefixes[ends[-1]][1] if ends else 0 for ends in (hits, marks))
        return {
            "input_tokens": total - cached,
            "cache_creation_input_tokens": cached - read,
            "cache_read_input_tokens": read,
        }
