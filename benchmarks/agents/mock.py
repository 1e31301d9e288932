"""A mock model API, which refuses what the test suite's strict provider would refuse."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

from benchmarks.agents.replies import EVENTS, Json, Reply
from tests.support.apis import APIS, RejectedError
from tests.support.provider import sse

Model = Callable[[Json], Reply]

_APIS = {"messages": "messages", "responses": "responses", "completions": "chat"}


@dataclass
class Mock:
    model: Model
    record: Path | None = None
    requests: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    async def start(self, port: int) -> web.AppRunner:
        app = web.Application(client_max_size=1 << 28)
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(app, shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        return runner

    async def _handle(self, request: web.Request) -> web.Response:
        raw, ending = await request.read(), request.path.rsplit("/", 1)[-1]
        api = "gemini" if ending.endswith("Content") else _APIS.get(ending)
        if ending.endswith(("count_tokens", ":countTokens")):
            return web.json_response({"input_tokens": len(raw) // 4, "totalTokens": len(raw) // 4})
        if not api or not raw:
            return web.json_response({"error": {"message": "not mocked"}}, status=404)
        body = json.loads(raw)
        self._log(request, body)
        try:
            APIS[api].check(_as_checked(raw))
        except RejectedError as error:
            self.refusals.append(f"request {len(self.requests)}: {error}")
            detail = {"type": "invalid_request_error", "message": str(error)}
            return web.json_response({"type": "error", "error": detail}, status=400)
        events = EVENTS[api](self.model(body), body, len(self.requests))
        if ending.endswith(":generateContent"):
            return web.json_response(events[-1])
        return web.Response(body=sse(events), content_type="text/event-stream")

    def _log(self, request: web.Request, body: Json) -> None:
        self.requests.append(json.dumps(body))
        if self.record:
            entry = {"path": request.raw_path, "headers": dict(request.headers), "body": body}
            (self.record / f"{len(self.requests):03}.json").write_text(json.dumps(entry, indent=1))


def _as_checked(raw: bytes) -> Json:
    """Free-form calls pair like any other. Gemini wants signatures in the current turn only."""
    body: Json = json.loads(raw.replace(b'"custom_tool_call', b'"function_call'))
    is_past = False
    for content in reversed(body.get("contents", [])):
        for part in content["parts"] if is_past else ():
            part.setdefault("thoughtSignature", "")
        is_past |= content.get("role") == "user" and "text" in content["parts"][0]
    return body
