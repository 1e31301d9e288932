"""The pipeline's WebSocket transport, for the Responses API.

Each client's socket has one of its own to the provider, and when either ends so does the other.
A `response.create` is a call. Every other frame, in both directions, passes as it came.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace

from aiohttp import ClientWebSocketResponse, WSCloseCode, WSMessage, WSMsgType, web
from multidict import CIMultiDict

from killick_core import jsonish
from killick_core.jsonish import array, count, string, table
from killick_core.model.call import Ending
from killick_core.model.conversation import Json
from proxy.dialects import RESPONSES
from proxy.http.chains import Chain, Frame
from proxy.http.routing import Arrival, time_of
from proxy.pipeline import Pipeline
from proxy.recorder import Received
from proxy.refusals import Refusal, read_refusal
from proxy.request import Outgoing

Socket = web.WebSocketResponse | ClientWebSocketResponse
Busy = Callable[[], AbstractContextManager[None]]  # marks a call, so that tidying waits for it

_ANSWERS = ("response.completed", "response.incomplete")
_FAILURES = ("response.failed", "error")
_OPENINGS = ("response.created", "response.in_progress", "codex.")  # a refusal may still follow
_INVALID = ("context_length_exceeded", "invalid_request")  # a failed response has no status
_ASK_FOR_A_RESEND = ("previous_response_not_found", "websocket_connection_limit_reached")
_ITEM = "response.output_item.done"


@dataclass(frozen=True)
class ReplyFrame:
    """A frame of a reply."""

    raw: bytes
    fields: dict[str, bytes]

    @classmethod
    def of(cls, raw: bytes) -> "ReplyFrame":
        with suppress(ValueError):
            return cls(raw, jsonish.split_object(raw))
        return cls(raw, {})

    def field(self, name: str) -> object:
        return jsonish.read(self.fields.get(name, b"null"))

    @property
    def type(self) -> str:
        return string(self.field("type"))

    @property
    def response(self) -> Json:
        return table(self.field("response"))

    @property
    def error(self) -> Json:
        return table(self.response.get("error") or self.field("error"))

    @property
    def status(self) -> int:
        """Of a reply that ends with this event, as HTTP would give it."""
        is_invalid = string(self.error.get("code")).startswith(_INVALID)
        return count(self.field("status")) or (400 if is_invalid else 200)


@dataclass
class Lane:
    """The calls that share a `stream_id`, which are made one after another."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    events: asyncio.Queue[ReplyFrame | None] | None = None  # for the call under way; None ends them
    known: Chain | None = None  # to the client, after its latest call
    held: Chain | None = None  # by the provider


class Bridge:
    """Two open sockets, and the calls between them."""

    def __init__(
        self, pipeline: Pipeline, arrival: Arrival, client: Socket, provider: Socket, busy: Busy
    ) -> None:
        self.pipeline, self.client, self.provider = pipeline, client, provider
        self.lanes = defaultdict[str, Lane](Lane)
        self.unseen_inputs = 0
        self._arrival, self._busy = arrival, busy
        self._calls: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        pumps = list(map(asyncio.create_task, (self._from_client(), self._from_provider())))
        try:
            await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (*pumps, *self._calls):
                task.cancel()
            code = _passed_on(self.provider.close_code or self.client.close_code)
            await asyncio.gather(self.provider.close(code=code), self.client.close(code=code))

    async def _from_client(self) -> None:
        async for message in self.client:
            frame = self._frame(message)
            if frame and frame.field("type") == "response.create":
                call = asyncio.create_task(self._call(frame, message.data.encode()))
                self._calls.add(call)
                call.add_done_callback(self._calls.discard)
                continue
            if frame and frame.items:  # steering: the provider decides where it joins the history
                self.unseen_inputs += 1
                for lane in self.lanes.values():
                    lane.known = None
            await _pass_on(message, self.provider)

    async def _from_provider(self) -> None:
        async for message in self.provider:
            if message.type is WSMsgType.TEXT:
                event = ReplyFrame.of(message.data.encode())
                lane = self.lanes.get(string(event.field("stream_id")))
                if lane and lane.events:
                    lane.events.put_nowait(event)
                    continue
            await _pass_on(message, self.client)
        for lane in self.lanes.values():
            if lane.events:
                lane.events.put_nowait(None)
        await asyncio.gather(*self._calls)  # so that the client gets all that did arrive

    def _frame(self, message: WSMessage) -> Frame | None:
        if message.type is WSMsgType.TEXT and RESPONSES.serves(self._arrival.path):
            with suppress(ValueError):
                return Frame.of(message.data.encode())
        return None

    async def _call(self, frame: Frame, raw: bytes) -> None:
        lane = self.lanes[string(frame.field("stream_id"))]
        async with lane.turn:
            if self.provider.closed:
                return
            events = lane.events = asyncio.Queue()
            try:
                with self._busy():
                    await SocketCall(self, lane, frame, raw).run(self._arrival_of(frame))
                while not events.empty() and (later := events.get_nowait()):
                    await send_text(self.client, later.raw)
            except Exception:
                await self.client.close(code=WSCloseCode.INTERNAL_ERROR)  # or it waits for ever
                raise
            finally:
                lane.events = None

    def _arrival_of(self, frame: Frame) -> Arrival:
        """Headers are sent once, so each call's own are in its metadata."""
        headers = CIMultiDict(self._arrival.headers)
        headers.popall("date", None)
        metadata = table(frame.field("client_metadata"))
        headers.update({name: value for name, value in metadata.items() if isinstance(value, str)})
        at, warms_up = time_of(headers), frame.field("generate") is False
        return replace(self._arrival, headers=headers, dialect=RESPONSES, at=at, warms_up=warms_up)


class SocketCall:
    """One `response.create` and its reply. This is the pipeline's `Transport`."""

    def __init__(self, bridge: Bridge, lane: Lane, frame: Frame, raw: bytes) -> None:
        assert lane.events
        self.received = Received()
        self._bridge, self._lane, self._events, self._raw = bridge, lane, lane.events, raw
        self._known = self._held = None
        for other in bridge.lanes.values():  # it may fork another lane's history
            if other.known and other.known.response == frame.previous:
                self._known, self._held = other.known, other.held
        self._whole = self._sent = frame.whole(self._known) if self._known else frame
        self._first: ReplyFrame | None = None  # after the opening ones; `stream` starts with it
        self._output: list[bytes] = []
        self._end: ReplyFrame | None = None
        self._refused: set[str] = set()  # the ids of earlier attempts' responses

    async def run(self, arrival: Arrival) -> None:
        bridge, lane, unseen_inputs = self._bridge, self._lane, self._bridge.unseen_inputs
        outgoing = await bridge.pipeline.handle(RESPONSES, arrival, self._whole.encode(), self)
        if outgoing.answer:
            await self._answer(outgoing.answer, outgoing.incoming.call.model)
        if not self._end:
            return
        if self._end.type in _ANSWERS and unseen_inputs == bridge.unseen_inputs:
            response = self._end.response
            name = string(response.get("id"))
            output = self._output or list(map(jsonish.write, array(response.get("output"))))
            lane.known = self._whole.answered(name, output) if name else None
            lane.held = self._held if outgoing.answer else self._sent.answered(name, output)
        await send_text(bridge.client, self._end.raw)

    async def send(self, outgoing: Outgoing) -> Refusal | None:
        self._sent = Frame.of(outgoing.body) if outgoing.body else self._whole
        is_as_sent = not outgoing.body and self._held == self._known
        text = self._raw if is_as_sent else self._sent.after(self._held).encode()
        await send_text(self._bridge.provider, text)
        self._held = None  # a refusal makes the provider drop its chain
        opened = []
        while (event := await self._next()) and event.type.startswith(_OPENINGS):
            self.received.status = 200
            opened.append(event)
            await self._relay(event)
        self._first = event
        if event and event.type in _FAILURES and event.error.get("code") not in _ASK_FOR_A_RESEND:
            self.received.status = 0
            self._refused.update(filter(None, (string(e.response.get("id")) for e in opened)))
            return read_refusal(event.status, jsonish.write(event.error))
        return None

    async def stream(self) -> None:
        received, event = self.received, self._first
        received.status = 200 if event else 502
        while event:
            received.add(b"data: %s\n\n" % b" ".join(event.raw.splitlines()))
            if await self._relay(event):
                received.ending, received.status = Ending.OK, event.status
                return
            event = await self._next()
        received.ending = Ending.FAILED

    async def _next(self) -> ReplyFrame | None:
        """A refusal may be told twice, as an `error` and then as its response's failure."""
        while not (self._events.empty() and self._bridge.provider.closed):
            event = await self._events.get()
            if not (event and self._refused and string(event.response.get("id")) in self._refused):
                return event
        return None

    async def _relay(self, event: ReplyFrame) -> bool:
        """True for the reply's end, which is held back until the call is recorded."""
        kind = event.type
        if kind in _ANSWERS + _FAILURES:
            self._end = event
            return True
        if kind == _ITEM and "item" in event.fields:
            self._output.append(event.fields["item"])
        await send_text(self._bridge.client, event.raw)
        return False

    async def _answer(self, text: str, model: str) -> None:
        name = self._whole.field("stream_id")
        for event in map(table, RESPONSES.answer_events(text, model)):
            await self._relay(
                ReplyFrame.of(jsonish.write(event | {"stream_id": name} if name else event))
            )


async def send_text(socket: Socket, text: bytes) -> None:
    with suppress(ConnectionError):  # its reader ends the bridge
        await socket.send_frame(text, WSMsgType.TEXT)


async def _pass_on(message: WSMessage, socket: Socket) -> None:
    if message.type is WSMsgType.TEXT:
        await send_text(socket, message.data.encode())
    elif message.type is not WSMsgType.ERROR:
        with suppress(ConnectionError):
            await socket.send_frame(message.data, message.type)


def _passed_on(code: int | None) -> int:
    """Some codes only describe a close, and may not be sent."""
    return code if code and code not in (1005, 1006, 1015) else WSCloseCode.GOING_AWAY
