"""The tests' strict APIs behind one route, with refusals on demand and no memory of the past."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import count

from aiohttp import web

from benchmarks.soak.sessions import Session, Step
from tests.support.apis import RejectedError, require
from tests.support.clouds import EVENT_STREAM, as_messages, event_stream
from tests.support.provider import sse

CALL_HEADER = "x-soak-call"
OUTPUT_TOKENS = 20  # as the strict APIs report them


class Refusal(StrEnum):
    OVERLOAD = "overload"  # the agent has to send the call again
    SIZE = "size"  # of the first attempt
    EDIT = "edit"  # of any change but leaving out thinking, in words that name no cause


@dataclass
class Call:
    """One request of an agent's, and what the provider made of all attempts at it."""

    session: Session
    step: Step
    request: bytes
    refusal: Refusal | None
    attempts: int = 0
    would_fail_directly: bool = False
    tokens: int = 0  # that the provider reported
    items: list[dict] = field(default_factory=list)
    reply: bytes | None = None


class Provider:
    def __init__(self) -> None:
        self.calls: dict[str, Call] = {}  # under way, by `CALL_HEADER`
        self._serials = count(1)

    async def start(self) -> str:
        self._runner = web.ServerRunner(web.Server(self._handle, access_log=None))
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def stop(self) -> None:
        await self._runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        try:
            raw = await request.read()
            call = self.calls[request.headers[CALL_HEADER]]
        except (ConnectionError, KeyError):  # from a proxy that has since been killed
            return web.Response(status=410)
        call.attempts += 1
        if call.refusal is Refusal.OVERLOAD:
            call.would_fail_directly = True
            return _error(529, "Overloaded")
        if call.refusal is Refusal.SIZE and call.attempts == 1:
            call.would_fail_directly = raw == call.request
            return _error(400, "The prompt is too long.")
        if call.refusal is Refusal.EDIT and _as_read(call, raw) != _as_read(call, call.request):
            return _error(400, "E1042")
        try:
            return self._answer(call, request.raw_path, raw)
        except RejectedError as error:
            return _error(400, str(error))

    def _answer(self, call: Call, path: str, raw: bytes) -> web.Response:
        api, step, serial = call.session.api, call.step, next(self._serials)
        body = as_messages(path, json.loads(raw))
        api.check(body)
        require(step.newest.encode() in raw, "the newest message is missing")
        for tool in step.tools:
            tool.id = f"call_{serial}"
        call.items, call.tokens = api.reply(body, step.text, step.tools, serial), len(raw) // 4
        if not call.session.streams:
            reply = json.dumps(api.document(call.items, call.tokens)).encode()
            kind = "application/json"
        elif call.session.dialect == "bedrock":
            reply, kind = event_stream(api.events(call.items, call.tokens)), EVENT_STREAM
        else:
            reply, kind = sse(api.events(call.items, call.tokens)), "text/event-stream"
        call.reply = reply
        return web.Response(body=reply, content_type=kind)


def _as_read(call: Call, raw: bytes) -> list[str]:
    """Thinking aside, which cannot be sent back once the history that it signed is withdrawn."""
    pieces = map(json.dumps, call.session.api.sequence(json.loads(raw)))
    return [piece for piece in pieces if '"type": "thinking"' not in piece]


def _error(status: int, message: str) -> web.Response:
    detail = {"type": "invalid_request_error", "message": message}
    return web.json_response({"type": "error", "error": detail}, status=status)
