"""A WebSocket's opening handshake, which succeeds only if the provider's does."""

import asyncio
from collections.abc import Mapping

from aiohttp import ClientWebSocketResponse, web
from multidict import CIMultiDict
from yarl import URL

from killick_core.local.network import Network
from proxy.http.upstream import NOT_FORWARDED, Upstream

UPGRADE_SECONDS = 10  # less than Codex waits, so that it hears to use HTTP


def is_asked_for(request: web.BaseRequest) -> bool:
    return request.headers.get("upgrade", "").lower() == "websocket"


async def connect(
    upstream: Upstream, url: URL, request: web.BaseRequest, network: Network | None
) -> ClientWebSocketResponse:
    """With the client's own headers and offers."""
    headers = request.headers
    async with asyncio.timeout(UPGRADE_SECONDS), upstream.session(url, network) as session:
        return await session.ws_connect(
            url.with_user(None) if "authorization" in headers else url,
            headers=_end_to_end(headers),
            protocols=headers.get("sec-websocket-protocol", "").replace(",", " ").split(),
            compress=15 if "deflate" in headers.get("sec-websocket-extensions", "") else 0,
            autoping=False,
            max_msg_size=0,
        )


async def accept(
    request: web.BaseRequest, provider: ClientWebSocketResponse, limit: int
) -> web.WebSocketResponse:
    """With the provider's headers, from which Codex learns its routing state and model."""
    client = web.WebSocketResponse(
        protocols=[provider.protocol] if provider.protocol else (),
        autoping=False,  # pings are passed on, so that they test the whole path
        compress=False,
        max_msg_size=limit,
    )
    client.headers.extend(_end_to_end(provider._response.headers))  # it has no public way to them
    await client.prepare(request)
    return client


def _end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict(
        (name, value)
        for name, value in headers.items()
        if name.lower() not in NOT_FORWARDED and not name.lower().startswith("sec-websocket-")
    )
