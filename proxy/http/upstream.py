"""The connection to providers."""

import ipaddress
import os
import ssl
import urllib.request
from collections.abc import Mapping
from functools import cache

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from killick_core.settings.live import LiveSettings

HOP_BY_HOP = frozenset(
    "connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    "transfer-encoding upgrade".split()
)
_NOT_FORWARDED = HOP_BY_HOP | {"host", "content-length", "expect", "x-killick", "x-killick-project"}
_OF_THE_OLD_BODY = frozenset({"content-encoding", "content-md5", "content-digest", "digest"})
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
CONNECT_SECONDS = 20


class Upstream:
    def __init__(self, settings: LiveSettings) -> None:
        self._settings = settings
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            auto_decompress=False,
            max_line_size=1 << 16,
            max_field_size=1 << 16,
        )

    async def send(
        self, method: str, url: URL, headers: Mapping[str, str], body: bytes, *, rewritten: bool
    ) -> aiohttp.ClientResponse:
        dropped = _NOT_FORWARDED | _OF_THE_OLD_BODY if rewritten else _NOT_FORWARDED
        if url.user and "authorization" in headers:
            url = url.with_user(None)  # aiohttp refuses two credentials; the agent's own wins
        silence = self._settings.current.server.silence_seconds
        return await self._session.request(
            method,
            url,
            headers=CIMultiDict((k, v) for k, v in headers.items() if k.lower() not in dropped),
            data=body or None,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=silence),
            proxy=_proxy_for(url.scheme, url.host or ""),
            ssl=_trust() if url.scheme == "https" else True,
        )

    async def close(self) -> None:
        await self._session.close()


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


@cache
def _proxy_for(scheme: str, host: str) -> str | None:
    """The user's own proxy. aiohttp's `trust_env` would also send credentials from ~/.netrc."""
    if is_loopback(host) or urllib.request.proxy_bypass(host):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


@cache
def _trust() -> ssl.SSLContext:
    """The system's authorities, and any that the user has given to their other tools."""
    import certifi

    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    for bundle in {certifi.where(), *map(os.environ.get, _CA_VARIABLES)}:
        if bundle and os.path.isfile(bundle):  # noqa: PTH113
            context.load_verify_locations(bundle)
    return context
