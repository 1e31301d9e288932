"""The pipeline's HTTP transport: read a request, forward it, and stream the reply back."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import aiohttp
from aiohttp import WSCloseCode, web
from multidict import CIMultiDict
from yarl import URL

from killick_core.local.network import is_loopback
from killick_core.model.call import Ending
from proxy.dialects import RESPONSES
from proxy.http import encodings, upgrade
from proxy.http.hops import UPSTREAM_ERRORS, cause_of
from proxy.http.routing import Arrival, Interception, NoUpstreamError
from proxy.http.signing import SigningError, signed_again
from proxy.http.upstream import HOP_BY_HOP, Upstream
from proxy.http.websocket import Bridge
from proxy.pipeline import Pipeline
from proxy.recorder import Received
from proxy.refusals import REFUSING_STATUSES, Refusal, read_refusal
from proxy.request import Incoming, Outgoing


class Relay:
    """What all calls share."""

    def __init__(self, home: Path, pipeline: Pipeline, upstream_override: str | None) -> None:
        self.home = home
        self.pipeline = pipeline
        self.override = upstream_override
        self.upstream = Upstream(pipeline.settings)
        self.sockets: set[web.WebSocketResponse] = set()
        self._under_way = 0
        self._last_ended = time.monotonic()

    async def handle(
        self, request: web.BaseRequest, intercepted: Interception | None = None
    ) -> web.StreamResponse:
        call = HttpCall(self, request, intercepted)
        if upgrade.is_asked_for(request):
            return await call.run()  # a socket is busy only during its calls
        with self.busy():
            return await call.run()

    async def close_sockets(self) -> None:
        """They would hold up a shutdown. Their clients reconnect with their whole history."""
        await asyncio.gather(*(s.close(code=WSCloseCode.GOING_AWAY) for s in self.sockets))

    @contextmanager
    def busy(self) -> Iterator[None]:
        self._under_way += 1
        try:
            yield
        finally:
            self._under_way -= 1
            self._last_ended = time.monotonic()

    def idle_seconds(self) -> float:
        return 0 if self._under_way else time.monotonic() - self._last_ended


class HttpCall:
    """One request and its reply. For a call to a model, this is the pipeline's `Transport`."""

    def __init__(
        self, relay: Relay, request: web.BaseRequest, intercepted: Interception | None
    ) -> None:
        self.received = Received()
        self._relay = relay
        self._request = request
        self._settings = relay.pipeline.settings.current
        self._limit = self._settings.server.max_body_mb << 20
        target = request.rel_url.raw_path_qs
        self._arrival = Arrival.of(relay.home, request.method, target, request.headers, intercepted)
        self._reply: aiohttp.ClientResponse | None = None
        self._held = b""  # read from the reply, and not yet relayed

    async def run(self) -> web.StreamResponse:
        try:
            url = self._arrival.destination(self._settings.upstreams, self._relay.override)
            own_port = self._request.get_extra_info("sockname", (None, None))[1]
            if is_loopback(url.host) and url.port == own_port:
                return self._error(508, f"Killick's upstream, {url.origin()}, is Killick itself.")
            if upgrade.is_asked_for(self._request):
                return await self._upgrade(url)
            self._url, self._body = url, await self._read_body()
            decoded = await self._decoded() if self._arrival.dialect else None
        except NoUpstreamError as error:
            return self._error(404, str(error))
        except encodings.TooLargeError:
            limit = self._settings.server.max_body_mb
            message = f"The request is over {limit} MB, Killick's server.max_body_mb."
            return self._error(413, message)
        if dialect := self._arrival.dialect:
            outgoing = await self._relay.pipeline.handle(dialect, self._arrival, decoded, self)
            if outgoing.answer:
                return self._answer(outgoing.incoming, outgoing.answer)
        else:
            await self.send(None)
            await self.stream()
        return await self._finish()

    async def send(self, outgoing: Outgoing | None) -> Refusal | None:
        request, edited = self._request, outgoing.body if outgoing else None
        arrival, self._held = self._arrival, b""
        body = arrival.family.wrap(edited, arrival.path) if edited else self._body
        try:
            headers = await signed_again(
                arrival.launch.signer,
                arrival.secret,
                request.method,
                self._url,
                request.headers,
                body,
            )
            reply = self._reply = await self._relay.upstream.send(
                request.method,
                self._url,
                headers,
                body,
                rewritten=edited is not None,
                network=arrival.launch.network,
            )
            if outgoing and reply.status in REFUSING_STATUSES:
                self._held = await reply.read()
                encoding = reply.headers.get("content-encoding", "")
                with suppress(encodings.UndecodableError, encodings.TooLargeError):
                    return read_refusal(
                        reply.status, encodings.decode(self._held, encoding, 1 << 20)
                    )
        except SigningError as error:
            self._fail(403, str(error))
        except UPSTREAM_ERRORS as error:
            self._fail(502, self._unreachable(self._url, error))
        return None

    async def stream(self) -> None:
        if (reply := self._reply) is None:
            return
        received = self.received
        received.status, received.encoding = reply.status, reply.headers.get("content-encoding", "")
        headers = CIMultiDict(h for h in reply.headers.items() if h[0].lower() not in HOP_BY_HOP)
        response = web.StreamResponse(status=reply.status, reason=reply.reason, headers=headers)
        self._response: web.StreamResponse = response
        # Closing the reply cancels an unfinished call. A reset means that the client left.
        with closing(reply), suppress(ConnectionResetError):
            await response.prepare(self._request)
            while True:
                try:
                    chunk, self._held = self._held or await reply.content.readany(), b""
                except UPSTREAM_ERRORS:
                    received.ending = Ending.FAILED
                    return
                if self._arrival.dialect:
                    received.add(chunk)
                if reply.content.at_eof():
                    received.ending, self._held = Ending.OK, chunk
                    return
                await response.write(chunk)

    async def _upgrade(self, url: URL) -> web.StreamResponse:
        relay, request, arrival = self._relay, self._request, self._arrival
        if not web.WebSocketResponse().can_prepare(request):
            return self._error(426, "This is no valid WebSocket handshake.")
        try:
            provider = await upgrade.connect(relay.upstream, url, request, arrival.launch.network)
        except UPSTREAM_ERRORS as error:
            return self._not_upgraded(url, error)
        async with provider:
            relay.sockets.add(client := await upgrade.accept(request, provider, self._limit))
            try:
                await Bridge(relay.pipeline, arrival, client, provider, relay.busy).run()
            finally:
                relay.sockets.remove(client)
        return client

    def _not_upgraded(self, url: URL, error: Exception) -> web.Response:
        """On a 401 Codex renews its login. On a 426 it turns to HTTP, which shows any fault."""
        status = error.status if isinstance(error, aiohttp.WSServerHandshakeError) else 0
        if status != 401 and RESPONSES.serves(self._arrival.path):
            return self._error(426, "The upstream took no WebSocket. Send this request with POST.")
        if status >= 400:
            return self._error(status, f"The upstream {url.origin()} refused this WebSocket.")
        return self._error(502, self._unreachable(url, error))

    def _unreachable(self, url: URL, error: Exception) -> str:
        cause = cause_of(error, self._arrival.launch.network)
        return f"Killick could not reach the upstream {url.origin()}: {cause}"

    def _fail(self, status: int, message: str) -> None:
        self.received.ending, self.received.status = Ending.FAILED, status
        self._response, self._reply = self._error(status, message), None

    async def _finish(self) -> web.StreamResponse:
        """The reply's end comes last, so a client that has it finds the call in the ledger."""
        if self.received.ending is Ending.OK:
            with suppress(ConnectionResetError):
                await self._response.write_eof(self._held)
        elif self._response.prepared and (connection := self._request.transport):
            connection.close()  # the agent must see the break, not a reply that looks whole
        return self._response

    async def _read_body(self) -> bytes:
        if (self._request.content_length or 0) > self._limit:
            raise encodings.TooLargeError
        chunks, size = [], 0
        async for chunk in self._request.content.iter_any():
            if (size := size + len(chunk)) > self._limit:
                raise encodings.TooLargeError
            chunks.append(chunk)
        return b"".join(chunks)

    async def _decoded(self) -> bytes | None:
        if not (encoding := self._request.headers.get("content-encoding")):
            return self._body
        with suppress(encodings.UndecodableError):
            pool = self._relay.pipeline.pool
            return await pool.run(encodings.decode, self._body, encoding, self._limit)
        return None

    def _answer(self, incoming: Incoming, text: str) -> web.Response:
        dialect, model = incoming.dialect, incoming.call.model.removesuffix("[1m]")
        if incoming.document and dialect.is_streamed(incoming.document.field, self._arrival.path):
            events, content_type = dialect.encode_stream(dialect.answer_events(text, model))
            return web.Response(body=events, content_type=content_type)
        return web.json_response(dialect.answer(text, model))

    def _error(self, status: int, message: str) -> web.Response:
        return web.json_response(self._arrival.family.error(status, message), status=status)
