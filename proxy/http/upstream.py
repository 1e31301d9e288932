"""The connections to providers: one pool for each network that a launch brings."""

import asyncio
import os
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from cachetools import LRUCache
from multidict import CIMultiDict
from yarl import URL

from killick_core.local.network import Network
from killick_core.settings.live import LiveSettings
from proxy.http import hops

HOP_BY_HOP = frozenset(
    "connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    "transfer-encoding upgrade".split()
)
NOT_FORWARDED = HOP_BY_HOP | {"host", "content-length", "expect", "x-killick", "x-killick-project"}
_OF_THE_OLD_BODY = frozenset({"content-encoding", "content-md5", "content-digest", "digest"})


class Upstream:
    """A `network` of None is that of this process's own variables."""

    def __init__(self, settings: LiveSettings) -> None:
        self._settings = settings
        self._own = Network.of(os.environ)
        self._with_secrets = LRUCache[Network, Network](256)
        self._contexts = LRUCache[object, ssl.SSLContext](16)
        self._sessions: dict[object, aiohttp.ClientSession] = {}

    async def send(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str],
        body: bytes,
        *,
        rewritten: bool,
        network: Network | None = None,
    ) -> aiohttp.ClientResponse:
        dropped = NOT_FORWARDED | _OF_THE_OLD_BODY if rewritten else NOT_FORWARDED
        if url.user and "authorization" in headers:
            url = url.with_user(None)  # aiohttp refuses two credentials; the agent's own wins
        silence = self._settings.current.server.silence_seconds
        async with self.session(url, network) as session:
            return await session.request(
                method,
                url,
                headers=CIMultiDict((k, v) for k, v in headers.items() if k.lower() not in dropped),
                data=body or None,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(sock_connect=hops.CONNECT_SECONDS, sock_read=silence),
            )

    @asynccontextmanager
    async def session(
        self, url: URL, network: Network | None
    ) -> AsyncIterator[aiohttp.ClientSession]:
        """One that reaches `url` as the agent would. It and its replies outlive the block."""
        network = await self._whole(network)
        proxy = network.proxy_for(url.scheme, url.host or "", url.port)
        is_secure = url.scheme in ("https", "wss") or proxy.startswith("https")
        key = (proxy, await self._trust(network) if is_secure else None)
        if key not in self._sessions:
            self._sessions[key] = aiohttp.ClientSession(
                **hops.connection_options(*key),
                timeout=aiohttp.ClientTimeout(sock_connect=hops.CONNECT_SECONDS),
                cookie_jar=aiohttp.DummyCookieJar(),
                skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
                auto_decompress=False,
                middlewares=[_unredirected_upgrades],
                max_line_size=1 << 16,
                max_field_size=1 << 16,
            )
        with hops.naming_the_hop(proxy):
            yield self._sessions[key]

    async def tunnel(self, host: str, port: int, network: Network | None) -> hops.Streams:
        network = await self._whole(network)
        proxy = network.proxy_for("https", host, port)
        context = await self._trust(network) if proxy.startswith("https") else None
        return await hops.open_stream(host, port, proxy, context)

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def _whole(self, network: Network | None) -> Network:
        if not network or not network.keeper:
            return network or self._own
        if network not in self._with_secrets:
            try:
                self._with_secrets[network] = await asyncio.to_thread(network.with_secrets)
            except (OSError, EOFError):
                raise hops.UnreachableError(
                    "the launcher that held your proxy's password or your key's passphrase has "
                    "ended. Use `killick run` again."
                ) from None
        return self._with_secrets[network]

    async def _trust(self, network: Network) -> ssl.SSLContext:
        """Made anew when a file changes, since client certificates are often short-lived."""
        files = (network.certificate, network.key, *network.authorities)
        key = (network.passphrase, *((file, _changed_at(file)) for file in files))
        if key not in self._contexts:
            self._contexts.setdefault(key, await asyncio.to_thread(hops.trust, network))
        return self._contexts[key]


async def _unredirected_upgrades(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """`ws_connect` has no `allow_redirects`, and would take the headers to another host."""
    reply = await send(request)
    if "upgrade" in request.headers and 300 <= reply.status < 400:
        reply.close()
        raise aiohttp.WSServerHandshakeError(reply.request_info, (), status=reply.status)
    return reply


def _changed_at(file: str) -> int:
    try:
        return Path(file).stat().st_mtime_ns if file else 0
    except OSError:
        return 0
