"""The ways in which a replayed agent can carry its requests. Each gives a status and a reply."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from msgspec.json import decode, encode

from benchmarks.replay.recording import Json
from killick.launch.signer import start_signer
from killick_core.local.launches import Launch, register_launch
from tests.support.clouds import AWS_KEYS
from tests.support.sockets import Increments

Send = Callable[[Json, str], Awaitable[tuple[int, bytes]]]  # takes a request and its date

API_OF_ROUTE = {"bedrock": "messages", "websocket": "responses"}


@asynccontextmanager
async def plain(client: aiohttp.ClientSession, base: str, path: str) -> AsyncIterator[Send]:
    async def send(request: Json, date: str) -> tuple[int, bytes]:
        async with client.post(base + path, data=encode(request), headers={"date": date}) as reply:
            return reply.status, await reply.read()

    yield send


@asynccontextmanager
async def bedrock(client: aiohttp.ClientSession, base: str, path: str) -> AsyncIterator[Send]:
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    client.headers.popall("authorization", None)
    signing = SigV4Auth(Credentials(*AWS_KEYS.values()), "bedrock", "eu-west-1")

    async def send(request: Json, date: str) -> tuple[int, bytes]:
        url = f"{base}/model/global.anthropic.{request['model']}/invoke-with-response-stream"
        fields = {name: value for name, value in request.items() if name not in ("model", "stream")}
        body = encode({"anthropic_version": "bedrock-2023-05-31"} | fields)
        signing.add_auth(signed := AWSRequest("POST", url, data=body))
        async with client.post(url, data=body, headers={**signed.headers, "date": date}) as reply:
            return reply.status, await reply.read()

    yield send


def signing_launch(home: Path, upstream: str) -> str:
    """The prefix that `killick run` would put in a base URL for Bedrock."""
    nothing_else = {"AWS_EC2_METADATA_DISABLED": "true", "HOME": str(home), "PATH": os.defpath}
    signer = start_signer(AWS_KEYS | nothing_else)
    launch = Launch(upstream=upstream, cloud="bedrock", signer=signer.port)
    return f"{register_launch(home, launch)}.{signer.secret}"


@asynccontextmanager
async def websocket(client: aiohttp.ClientSession, base: str, path: str) -> AsyncIterator[Send]:
    """The reply is given without its id, which the provider adds as it sends it."""
    socket, increments = await client.ws_connect(base + path, max_msg_size=0), Increments()

    async def send(request: Json, date: str) -> tuple[int, bytes]:
        await socket.send_json(increments.frame(request | {"client_metadata": {"date": date}}))
        events = [decode(await socket.receive_str())]
        while not increments.hear(events[-1]):
            events.append(decode(await socket.receive_str()))
        return events[-1].get("status", 200), without_ids(events)

    async with socket:
        yield send


def without_ids(events: list[Json]) -> bytes:
    return encode([e | {"response": e.get("response", {}) | {"id": ""}} for e in events])


ROUTES = {"plain": plain, "bedrock": bedrock, "websocket": websocket}
