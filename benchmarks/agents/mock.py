"""A mock model API, which refuses what the test suite's strict provider would refuse."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from aiohttp import web

from benchmarks.agents.replies import EVENTS, Json, Reply
from tests.support.apis import APIS, RejectedError
from tests.support.clouds import (
    EVENT_STREAM,
    as_messages,
    bad_signature,
    event_stream,
    signed_scope,
)
from tests.support.provider import sse
from tests.support.sockets import serve_responses

Model = Callable[[Json], Reply]

_APIS = {"messages": "messages", "responses": "responses", "completions": "chat"}
_ON_CLOUDS = ("invoke", "invoke-with-response-stream", "awPredict")
_COUNTING = ("count_tokens", ":countTokens", "count-tokens", "count-tokens:rawPredict")


@dataclass
class Mock:
    model: Model
    record: Path | None = None
    requests: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    scopes: set[tuple[str, str] | None] = field(default_factory=set)  # of AWS signatures
    frames: list[str] = field(default_factory=list)  # that came over WebSockets
    takes_websockets: bool = True
    cuts_at: int = 0  # the request on which it drops a WebSocket

    async def start(self, port: int) -> web.AppRunner:
        app = web.Application(client_max_size=1 << 28)
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(app, shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        return runner

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        if "upgrade" in request.headers and self.takes_websockets:
            return await serve_responses(request, partial(self._over_socket, request), self.frames)
        raw, ending = await request.read(), request.path.rsplit("/", 1)[-1]
        scope = signed_scope(request, raw)
        if request.path != "/_killick/health":  # a launcher asks whether the mock is a Killick
            self.scopes.add(scope)
        if request.headers.get("authorization", "").startswith("AWS4") and not scope:
            self.refusals.append(f"{request.path}: a wrong signature")
            return bad_signature()
        if ending == "inference-profiles":
            return web.json_response({"inferenceProfileSummaries": []})
        if ending.endswith(_COUNTING):
            names = ("input_tokens", "inputTokens", "totalTokens")
            return web.json_response(dict.fromkeys(names, len(raw) // 4))
        api = "gemini" if ending.endswith("Content") else _APIS.get(ending)
        api = "messages" if ending.endswith(_ON_CLOUDS) else api
        if not api or not raw:
            return web.json_response({"error": {"message": "not mocked"}}, status=404)
        try:
            events = self._events(api, request, body := json.loads(raw))
        except RejectedError as error:
            detail = {"type": "invalid_request_error", "message": str(error)}
            return web.json_response({"type": "error", "error": detail}, status=400)
        if ending.endswith(":generateContent"):
            return web.json_response(events[-1])
        if ending.endswith("-stream"):
            return web.Response(body=event_stream(events), content_type=EVENT_STREAM)
        if api == "messages" and not body.get("stream"):  # a probe of whether a model is there
            return web.json_response(events[0]["message"])
        return web.Response(body=sse(events), content_type="text/event-stream")

    def _over_socket(self, request: web.Request, body: Json) -> list[Json | None]:
        events = self._events("responses", request, body)
        return [events[0], None] if len(self.requests) == self.cuts_at else [*events]

    def _events(self, api: str, request: web.Request, body: Json) -> list[Json]:
        self._log(request, body)
        try:
            body = as_messages(request.path, body)
            APIS[api].check(_as_checked(body))
        except RejectedError as error:
            self.refusals.append(f"request {len(self.requests)}: {error}")
            raise
        return EVENTS[api](self.model(body), body, len(self.requests))

    def _log(self, request: web.Request, body: Json) -> None:
        self.requests.append(json.dumps(body))
        if self.record:
            entry = {"path": request.raw_path, "headers": dict(request.headers), "body": body}
            (self.record / f"{len(self.requests):03}.json").write_text(json.dumps(entry, indent=1))


def _as_checked(request: Json) -> Json:
    """Free-form calls pair like any other. Gemini wants signatures in the current turn only."""
    body: Json = json.loads(json.dumps(request).replace('"custom_tool_call', '"function_call'))
    is_past = False
    for content in reversed(body.get("contents", [])):
        for part in content["parts"] if is_past else ():
            part.setdefault("thoughtSignature", "")
        is_past |= content.get("role") == "user" and "text" in content["parts"][0]
    return body
