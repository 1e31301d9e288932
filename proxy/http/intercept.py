"""Killick as an HTTPS proxy, for clients that must believe that they talk to their provider.

The proxy's own port serves launches, whose id is the password in their HTTPS_PROXY. The port of
`serve --intercept` serves any client. Model hosts are decrypted, and their requests go to the relay
like any other. Every other connection is tunnelled unread.
"""

import asyncio
import re
import ssl
from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from email.parser import BytesHeaderParser
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakKeyDictionary

from aiohttp import web
from cachetools import LRUCache, TTLCache
from yarl import URL

from killick_core.errors import KillickError
from killick_core.local.launches import Launch, find_launch
from killick_core.local.network import covers
from proxy.http.relay import Relay
from proxy.http.routing import Interception

if TYPE_CHECKING:  # it is slow to load, and most proxies never decrypt
    from certs.authority import Authority

_FOR_A_PROXY = re.compile(rb"(?:CONNECT |[A-Z]+ http://)")
_LONGEST_HEAD = 1 << 16
_ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"
_ASK_FOR_PASSWORD = '407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm="Killick"'


@dataclass(frozen=True)
class Pass:
    """What a client of the proxy gets."""

    launch: Launch
    decrypts: Callable[[str], bool]
    authority: Callable[[], "Authority"]


class Interceptor:
    def __init__(self, home: Path, relay: Relay, **server_options: Any) -> None:
        self._home = home
        self._relay = relay
        self._server = web.Server(self._handle, **server_options)
        self._passes = WeakKeyDictionary[object, tuple[Pass, URL | None]]()
        self._contexts: TTLCache[object, ssl.SSLContext] = TTLCache(32, ttl=3600)
        self._trusting = LRUCache[object, bool](1024)
        self._distrusting: TTLCache[object, bool] = TTLCache(1024, ttl=60)
        self._tasks: set[asyncio.Task[None]] = set()

    def beside(self, server: web.Server) -> Callable[[], asyncio.Protocol]:
        """For the proxy's own port. Ordinary requests go to `server`."""
        return partial(_Connection, server, partial(self._start, None))

    def for_anyone(self, hosts: tuple[str, ...]) -> Callable[[], asyncio.Protocol]:
        from certs.authority import Authority

        authority = Authority(self._home)
        authority.ensure(hosts)
        free = Pass(Launch(upstream=self._relay.override), hosts.__contains__, lambda: authority)
        return partial(_Connection, None, partial(self._start, free))

    async def close(self, seconds: float) -> None:
        for task in self._tasks:
            task.cancel()
        self._server.pre_shutdown()
        await self._server.shutdown(seconds)

    def _start(self, free: Pass | None, client: "_Connection") -> None:
        task = asyncio.create_task(self._serve(free, client))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, free: Pass | None, client: "_Connection") -> None:
        head, _, early = client.held.partition(b"\r\n\r\n")
        line, _, fields = head.partition(b"\r\n")
        headers = {k.lower(): str(v) for k, v in BytesHeaderParser().parsebytes(fields).items()}
        try:
            if not (granted := free or self._pass_for(headers.get("proxy-authorization", ""))):
                return client.refuse(_ASK_FOR_PASSWORD, "Killick is a proxy for its launches only.")
            if not line.startswith(b"CONNECT "):
                return self._read_requests(client, granted, None)
            client.held, origin = early, URL(f"https://{line.split()[1].decode()}")
            if not origin.host or not origin.port:
                raise ValueError
            # An agent's own child may not trust Killick. Its headers tell it from the agent.
            kind = (granted.launch, headers.get("user-agent"), *sorted(headers))
            is_willing = kind in self._trusting or kind not in self._distrusting
            if granted.decrypts(origin.host) and is_willing:
                await self._decrypt(client, granted, origin, kind)
            else:
                await self._tunnel(client, granted.launch, origin.host, origin.port)
        except ValueError:
            client.refuse("400 Bad Request", "CONNECT takes a host and a port.")
        except (OSError, KillickError) as error:
            cause = getattr(error, "strerror", None) or str(error) or "no answer in time"
            client.refuse("502 Bad Gateway", f"Killick could not connect: {cause}")

    def _pass_for(self, authorization: str) -> Pass | None:
        from certs.authority import Authority

        password = b64decode(authorization.rpartition(" ")[2]).decode().partition(":")[2]
        launch = find_launch(self._home, password)
        if not launch or not launch.intercepts:
            return None
        authority = partial(Authority.for_launches, self._home, launch.intercepts)
        return Pass(launch, lambda host: any(covers(d, host) for d in launch.intercepts), authority)

    async def _decrypt(self, client: "_Connection", granted: Pass, url: URL, kind: object) -> None:
        key = (granted.launch.intercepts, granted.launch.run, host := str(url.host))
        if not (context := self._contexts.get(key)):
            context = await asyncio.to_thread(lambda: granted.authority().server_context(host))
            self._contexts[key] = context
        client.transport.write(_ESTABLISHED)
        try:
            await client.start_tls(context)
        except OSError:
            self._distrusting[kind] = True  # so its next try is tunnelled
        else:
            self._trusting[kind] = True
            self._read_requests(client, granted, url)

    def _read_requests(self, client: "_Connection", granted: Pass, origin: URL | None) -> None:
        self._passes[client.transport] = granted, origin
        client.hand_to(self._server())

    def _handle(self, request: web.BaseRequest) -> Awaitable[web.StreamResponse]:
        granted, origin = self._passes[request.transport]
        url = origin or request.url
        is_read = granted.decrypts(url.host or "")
        launch = granted.launch if is_read else replace(granted.launch, upstream=None)
        return self._relay.handle(request, Interception(launch, str(url.origin()), is_read))

    async def _tunnel(self, client: "_Connection", launch: Launch, host: str, port: int) -> None:
        far_reader, far_writer = await self._relay.upstream.tunnel(host, port, launch.network)
        client.transport.write(_ESTABLISHED)
        reader, loop = asyncio.StreamReader(), asyncio.get_running_loop()
        client.hand_to(protocol := asyncio.StreamReaderProtocol(reader))
        writer = asyncio.StreamWriter(client.transport, protocol, reader, loop)
        with closing(writer), closing(far_writer):
            await asyncio.gather(_pump(reader, far_writer), _pump(far_reader, writer))


class _Connection(asyncio.Protocol):
    """Holds a connection's first bytes until it is known who serves it."""

    def __init__(self, server: web.Server | None, start: Callable[["_Connection"], None]) -> None:
        self.held = b""
        self._server = server
        self._start: Callable[[_Connection], None] | None = start

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.held += data
        if not self._start or len(self.held.partition(b" ")[2]) < len(b"http://"):
            return
        if not _FOR_A_PROXY.match(self.held):
            if self._server:
                self.hand_to(self._server())
            else:
                self.refuse("400 Bad Request", "This port is for HTTPS_PROXY, not a base URL.")
        elif b"\r\n\r\n" in self.held:
            self.transport.pause_reading()
            start, self._start = self._start, None
            start(self)
        elif len(self.held) > _LONGEST_HEAD:
            self.refuse("431 Request Header Fields Too Large", "")

    async def start_tls(self, context: ssl.SSLContext) -> None:
        loop = asyncio.get_running_loop()
        secure = None
        if not self.transport.is_closing():
            secure = await loop.start_tls(self.transport, self, context, server_side=True)
        if not secure:
            raise ConnectionResetError
        self.transport = secure

    def hand_to(self, protocol: asyncio.Protocol) -> None:
        self.transport.set_protocol(protocol)
        protocol.connection_made(self.transport)
        if self.transport.is_closing():
            protocol.connection_lost(None)
        else:
            self.transport.resume_reading()
            protocol.data_received(self.held)

    def refuse(self, status: str, message: str) -> None:
        head = f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {len(message.encode())}"
        self.transport.write(f"{head}\r\n\r\n{message}".encode())
        self.transport.close()


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
        if writer.can_write_eof():
            writer.write_eof()  # the other direction may have more to say
            return
    writer.close()
