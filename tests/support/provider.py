"""A strict provider on loopback, which keeps all that it is sent."""

import asyncio
import json
import threading
from collections import deque
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web

from tests.support.apis import APIS, RejectedError
from tests.support.clouds import (
    EVENT_STREAM,
    as_messages,
    bad_signature,
    event_stream,
    signed_scope,
)
from tests.support.sockets import serve_responses

ENDINGS = {
    "messages": ("/messages", "/invoke", "/invoke-with-response-stream", "awPredict"),
    "responses": ("/responses",),
    "chat": ("/chat/completions",),
    "gemini": (":generateContent", ":streamGenerateContent"),
}


class Loop:
    """An event loop in a thread, so that tests can be plain functions."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)


@dataclass
class Seen:
    method: str
    target: str
    headers: object
    raw: bytes  # decoded, by the headers that came with it
    rejected: str | None = None
    scope: tuple | None = None  # the region and service of a valid AWS signature
    reply_items: list = field(default_factory=list)

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def text(self):
        """Every string in the body, unescaped."""
        return "\n".join(strings(self.body))


def strings(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)
    elif isinstance(value, str):
        yield value


def sse(events):
    def one(event):
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        return f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n"

    return "".join(map(one, events)).encode()


class Provider:
    """Answers "Done." unless told otherwise, and reports a token for every four bytes."""

    def __init__(self, loop):
        self.seen = []
        self.frames = []  # that came over WebSockets; `seen` has the whole request that each means
        self.window = None  # in those tokens
        self._handlers = deque()
        self._replies = deque()
        self._loop = loop
        app = web.Application(client_max_size=1 << 28)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        loop.run(self._runner.setup())
        loop.run(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    @property
    def last(self):
        return self.seen[-1]

    def listen_with(self, tls):
        """Also serve behind this context, and return the port."""
        self._loop.run(web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=tls).start())
        return self._runner.addresses[-1][1]

    def will_reply(self, text="Done.", tools=()):
        self._replies.append((text, tools))

    def will_handle(self, handler):
        """Give the next request to an aiohttp handler."""
        self._handlers.append(handler)

    def will_respond(self, status=200, **response):
        async def handler(request):
            return web.Response(status=status, **response)

        self.will_handle(handler)

    def forget_replies(self):
        self._replies.clear()

    def close(self):
        self._loop.run(self._runner.cleanup())

    async def _handle(self, request):
        if "upgrade" in request.headers and not self._handlers:
            return await serve_responses(request, partial(self._events, request), self.frames)
        seen = Seen(request.method, request.raw_path, request.headers, await request.read())
        self.seen.append(seen)
        seen.scope = signed_scope(request, seen.raw)
        if request.headers.get("authorization", "").startswith("AWS4") and not seen.scope:
            return bad_signature()
        if self._handlers:
            return await self._handlers.popleft()(request)
        api = next(
            (APIS[name] for name, end in ENDINGS.items() if request.path.endswith(end)), None
        )
        if api is None:
            return web.json_response({"path": request.raw_path})
        try:
            return self._answer(api, seen)
        except (RejectedError, ValueError, LookupError, TypeError, RecursionError) as error:
            seen.rejected = str(error)
            detail = {"type": "invalid_request_error", "message": str(error)}
            return web.json_response({"type": "error", "error": detail}, status=400)

    def _answer(self, api, seen):
        body, tokens = as_messages(seen.target, seen.body), len(seen.raw) // 4
        self._reply(api, seen, body)
        if not (body.get("stream") or ":stream" in seen.target):
            return web.json_response(api.document(seen.reply_items, tokens))
        events = api.events(seen.reply_items, tokens)
        if seen.target.endswith("-stream"):
            return web.Response(body=event_stream(events), content_type=EVENT_STREAM)
        return web.Response(body=sse(events), content_type="text/event-stream")

    def _events(self, request, body):
        seen = Seen("WS", request.raw_path, request.headers, json.dumps(body).encode())
        self.seen.append(seen)
        self._reply(APIS["responses"], seen, body)
        return APIS["responses"].events(seen.reply_items, len(seen.raw) // 4)

    def _reply(self, api, seen, body):
        tokens, serial = len(seen.raw) // 4, len(self.seen)
        if self.window and tokens > self.window:
            raise RejectedError(f"prompt is too long: {tokens} tokens > {self.window} maximum")
        api.check(body)
        text, tools = self._replies.popleft() if self._replies else ("Done.", ())
        for number, tool in enumerate(tools):
            tool.id = f"call_{serial}_{number}"
        seen.reply_items = api.reply(body, text, tools, serial)
