"""One HTTP exchange: take the request in, have it planned, forward it, and stream the reply."""

import asyncio
import threading
import time
from contextlib import suppress
from pathlib import Path

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from killick_core.model.call import Ending
from killick_core.settings import Settings
from proxy.dialects import Dialect
from proxy.flight import Flight
from proxy.http import encodings
from proxy.http.routing import Arrival
from proxy.http.sse import encode_events
from proxy.http.upstream import HOP_BY_HOP, Upstream, is_loopback
from proxy.pipeline import Pipeline
from proxy.recorder import Received
from proxy.refusals import read_refusal
from proxy.workers import Workers

BOOKKEEPING_SECONDS = 1.0
USUAL_BYTES = 4 << 20
UPSTREAM_ERRORS = (aiohttp.ClientError, OSError, TimeoutError)


class Relay:
    """What all exchanges share."""

    def __init__(self, home: Path, pipeline: Pipeline, upstream_override: str | None) -> None:
        self.home = home
        self.pipeline = pipeline
        self.override = upstream_override
        self.upstream = Upstream(pipeline.intake.settings.last_good.server.silence_seconds)
        self.workers = Workers()
        self._under_way = 0
        self._last_ended = time.monotonic()

    async def handle(self, request: web.Request) -> web.StreamResponse:
        self._under_way += 1
        try:
            return await Exchange(self, request).run()
        finally:
            self._under_way -= 1
            self._last_ended = time.monotonic()

    def idle_seconds(self) -> float:
        return 0 if self._under_way else time.monotonic() - self._last_ended

    async def close(self) -> None:
        await self.upstream.close()
        self.workers.close()


class Exchange:
    def __init__(self, relay: Relay, request: web.Request) -> None:
        self.relay = relay
        self.request = request
        target = request.rel_url.raw_path_qs
        self.arrival = Arrival.of(relay.home, request.method, target, request.headers)
        self.received = Received()
        self.flight: Flight | None = None  # None unless a model is called
        self._recorded = self.arrival.counts_tokens  # those are free

    @property
    def settings(self) -> Settings:
        return self.relay.pipeline.intake.settings.last_good

    @property
    def url(self) -> URL:
        return self.arrival.destination(self.settings.upstreams, self.relay.override)

    async def run(self) -> web.StreamResponse:
        if self.request.headers.get("upgrade", "").lower() == "websocket":
            return self._error(426, "Killick speaks HTTP only. Send this request with POST.")
        if self.arrival.launch_is_lost:
            return self._error(404, "Killick's home has no such launch. Use `killick run` again.")
        if is_loopback((url := self.url).host) and url.port == self.request.url.port:
            return self._error(508, f"Killick's upstream, {url.origin()}, is Killick itself.")
        try:
            body = await self._read_body()
            if dialect := self.arrival.dialect:
                self.flight = await self._plan(dialect, await self._decode(body))
        except encodings.TooLargeError:
            limit = self.settings.server.max_body_mb
            return self._error(
                413, f"The request is over {limit} MB, Killick's server.max_body_mb."
            )
        try:
            if self.flight and self.flight.answer:
                return await self._answer(self.flight, self.flight.answer)
            return await self._forward(body)
        finally:
            self._record()  # if the client hung up, this is how the call is recorded

    async def _read_body(self) -> bytes:
        limit = self.settings.server.max_body_mb << 20
        if (self.request.content_length or 0) > limit:
            raise encodings.TooLargeError
        chunks, size = [], 0
        async for chunk in self.request.content.iter_any():
            if (size := size + len(chunk)) > limit:
                raise encodings.TooLargeError
            chunks.append(chunk)
        return b"".join(chunks)

    async def _decode(self, body: bytes) -> bytes | None:
        if not (encoding := self.request.headers.get("content-encoding")):
            return body
        limit = self.settings.server.max_body_mb << 20
        try:
            return await self.relay.workers.run(encodings.decode, body, encoding, limit)
        except encodings.UndecodableError:
            return None

    async def _plan(self, dialect: Dialect, body: bytes | None) -> Flight:
        pipeline, late = self.relay.pipeline, threading.Event()
        # A huge history takes longer to read, and would be refused if it were sent as it is.
        seconds = self.settings.server.planning_seconds * max(1, len(body or b"") / USUAL_BYTES)
        try:
            async with asyncio.timeout(seconds):
                return await self.relay.workers.run(
                    pipeline.prepare, dialect, self.arrival, body, late
                )
        except TimeoutError:
            late.set()
            # Not in a worker: every one of those might be stuck in the same place.
            return await asyncio.to_thread(pipeline.replay, dialect, self.arrival, body)
        finally:
            late.set()

    async def _answer(self, flight: Flight, text: str) -> web.Response:
        self.received.ending, self.received.status = Ending.ANSWERED, 200
        await self._settle()
        dialect, model = flight.dialect, flight.call.model.removesuffix("[1m]")
        if flight.document and dialect.is_streamed(flight.document.field, self.arrival.path):
            events = encode_events(dialect.answer_events(text, model))
            return web.Response(body=events, content_type="text/event-stream")
        return web.json_response(dialect.answer(text, model))

    async def _forward(self, original: bytes) -> web.StreamResponse:
        try:
            reply = await self._send(original)
            refusal = await self._refusal_body(reply)
            if refusal and await self._repaired(reply, refusal):
                reply, refusal = await self._send(original), b""
        except UPSTREAM_ERRORS as error:
            self.received.ending, self.received.status = Ending.FAILED, 502
            await self._settle()
            return self._error(502, _unreachable(self.url, error))
        try:
            return await self._stream(reply, refusal)
        finally:
            reply.close()  # cancels an unfinished call; a finished one has freed its connection

    async def _send(self, original: bytes) -> aiohttp.ClientResponse:
        edited = self.flight and self.flight.body
        return await self.relay.upstream.send(
            self.request.method,
            self.url,
            self.request.headers,
            edited or original,
            rewritten=edited is not None,
        )

    async def _refusal_body(self, reply: aiohttp.ClientResponse) -> bytes:
        """A refusal is read whole only if an edit of ours, or a lost one, could be its cause."""
        flight = self.flight
        ours = flight and (flight.may_have_lost_plan or not flight.sent.plan.is_empty)
        return await reply.read() if ours and reply.status in (400, 413) else b""

    async def _repaired(self, reply: aiohttp.ClientResponse, body: bytes) -> bool:
        try:
            body = encodings.decode(body, reply.headers.get("content-encoding", ""), 1 << 20)
        except (encodings.UndecodableError, encodings.TooLargeError):
            return False
        refusal = read_refusal(body)
        return bool(
            refusal
            and await self.relay.workers.run(self.relay.pipeline.repair, self.flight, refusal)
        )

    async def _stream(self, reply: aiohttp.ClientResponse, already: bytes) -> web.StreamResponse:
        received = self.received
        received.status, received.encoding = reply.status, reply.headers.get("content-encoding", "")
        headers = CIMultiDict(
            (k, v) for k, v in reply.headers.items() if k.lower() not in HOP_BY_HOP
        )
        response = web.StreamResponse(status=reply.status, reason=reply.reason, headers=headers)
        with suppress(ConnectionResetError):  # the client left
            await response.prepare(self.request)
            while (chunk := already or await self._next_chunk(reply)) is not None:
                already = b""
                if self.flight:
                    received.add(chunk)
                if reply.content.at_eof():
                    # Whoever has the whole reply can rely on its being in the books.
                    received.ending = Ending.OK
                    await self._settle()
                    await response.write_eof(chunk)
                    return response
                await response.write(chunk)
            received.ending = Ending.FAILED
            await self._settle()
            if transport := self.request.transport:
                transport.close()  # the agent must see the break, not a reply that looks whole
        return response

    async def _next_chunk(self, reply: aiohttp.ClientResponse) -> bytes | None:
        try:
            return await reply.content.readany()
        except UPSTREAM_ERRORS:
            return None

    def _record(self) -> "asyncio.Future[None] | None":
        if self.flight is None or self._recorded:
            return None
        self._recorded = True
        return asyncio.wrap_future(self.relay.pipeline.recorder.record(self.flight, self.received))

    async def _settle(self) -> None:
        keeping_up = self.relay.pipeline.recorder.is_keeping_up
        if (written := self._record()) and keeping_up:
            await asyncio.wait([written], timeout=BOOKKEEPING_SECONDS)

    def _error(self, status: int, message: str) -> web.Response:
        return web.json_response(self.arrival.family.error(status, message), status=status)


def _unreachable(url: URL, error: Exception) -> str:
    """aiohttp's own messages may quote the URL, whose query can hold a key."""
    if isinstance(error, TimeoutError):
        cause = "it did not answer in time"
    else:
        underlying = getattr(error, "certificate_error", None) or getattr(error, "os_error", error)
        cause = getattr(underlying, "strerror", None) or type(error).__name__
    return f"Killick could not reach the upstream {url.origin()}: {cause}"
