"""What passes through must pass through exactly."""

import asyncio
import gzip
import json
import socket
import stat
import threading

import httpx
import pytest
import zstandard
from aiohttp import web

from tests.support.apis import APIS
from tests.support.fixtures import Proxy, wait_until
from tests.support.provider import Provider, sse

every_api = pytest.mark.parametrize("api", APIS)
COMPRESSORS = {"gzip": gzip.compress, "zstd": zstandard.compress}


def receipt(cli):
    return json.loads(cli("receipt", "--json").stdout)


@every_api
@pytest.mark.parametrize("stream", [True, False])
def test_a_request_that_needs_no_change_leaves_as_it_arrived(agent, provider, cli, api, stream):
    client = agent(api, stream=stream)
    client.items += client.api.prompt("Rename the café module.")
    body = json.dumps(client.body(), indent=3).encode()

    response = client.post(body, {"x-future": "1", "x-killick-project": "/srv/shop"})

    assert response.status_code == 200
    assert (provider.last.raw, provider.last.target) == (body, client.path)
    assert (provider.last.headers["x-future"], provider.last.headers["x-api-key"]) == ("1", "dummy")
    assert "x-killick-project" not in provider.last.headers
    assert receipt(cli)["input_tokens"] == len(body) // 4


@pytest.mark.parametrize("encoding", COMPRESSORS)
@pytest.mark.parametrize("edited", [False, True])
def test_body_and_encoding_header_agree(agent, provider, cli, encoding, edited):
    if edited:
        cli("memory", "add", "Staging listens on port 9000")
    client = agent("responses")
    client.items += client.api.prompt("Point the smoke test at the staging port.")
    body = COMPRESSORS[encoding](json.dumps(client.body()).encode())

    assert client.post(body, {"content-encoding": encoding}).status_code == 200
    assert ("9000" in provider.last.text) is edited
    assert provider.last.headers.get("content-encoding") == (None if edited else encoding)


def test_a_reply_streams_byte_by_byte_before_it_ends(agent, proxy, provider):
    delta = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "渐🙂"}}
    first = f"data: {json.dumps(delta, ensure_ascii=False)}\n\n".encode()
    first_arrived = threading.Event()

    async def trickle(request):
        response = web.StreamResponse(headers={"request-id": "r1", "retry-after": "2"})
        await response.prepare(request)
        for byte in first:
            await response.write(bytes([byte]))
        await asyncio.to_thread(first_arrived.wait, 30)
        await response.write(b": done\n\n" if first_arrived.is_set() else b"buffered")
        return response

    provider.will_handle(trickle)
    received = b""
    body = {"messages": [{"role": "user", "content": "Go"}], "stream": True}
    with proxy.client.stream("POST", f"{proxy.url}/v1/messages", json=body) as response:
        for chunk in response.iter_raw():
            if (received := received + chunk) == first:
                first_arrived.set()

    assert received == first + b": done\n\n"
    assert (response.headers["request-id"], response.headers["retry-after"]) == ("r1", "2")


def test_a_compressed_reply_is_relayed_as_it_is_and_still_counted(agent, provider, cli):
    api = APIS["messages"]
    packed = gzip.compress(sse(api.events(api.reply({"messages": []}, "Hi", (), 1), 777)))
    provider.will_respond(body=packed, headers={"content-encoding": "gzip"})
    client = agent()
    client.items += api.prompt("Go on.")

    assert client.post().headers["content-length"] == str(len(packed))
    assert receipt(cli)["input_tokens"] == 777


@pytest.mark.parametrize("status", [307, 400, 429, 500, 529])
def test_errors_reach_the_agent_and_are_not_retried(agent, provider, cli, status):
    page = b"<html>prompt is too long</html>"
    provider.will_respond(status, body=page, headers={"location": "/x", "retry-after": "2"})
    client = agent()
    client.items += client.api.prompt("Go on.")

    response = client.post()

    assert (response.status_code, response.content) == (status, page)
    assert response.headers["retry-after"] == "2"
    assert (len(provider.seen), receipt(cli)["requests"]) == (1, 1)


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b'{"messages": 3}', b'{"messages": []}', b"\xff\xfe{}", b"[" * 200_000,
     b'{"messages": [' + b"[" * 200_000 + b"]" * 200_000 + b"]}"],
    ids=range(8),
)  # fmt: skip
def test_an_unreadable_body_is_left_for_the_provider_to_judge(agent, provider, body):
    provider.will_respond(400, text="the provider's own words")

    assert agent().post(body).text == "the provider's own words"
    assert provider.last.raw == body


def test_unknown_routes_and_items_pass_through(proxy, provider):
    listed = proxy.client.get(f"{proxy.url}/v1/models?client_version=1%2E2&a=b%20c")
    body = {"input": [{"type": "compaction_trigger"}, {"type": "future_x", "a": 1}], "novel": 1}
    proxy.client.post(f"{proxy.url}/v1/responses", json=body)

    assert listed.json()["path"].endswith("&a=b%20c")
    assert provider.last.body == body


def test_lone_surrogates_and_huge_integers_survive_an_edit(agent, provider, cli):
    cli("memory", "add", "Staging listens on port 9000")
    client = agent()
    client.items += client.api.prompt("Which port does staging listen on? \ud83d \\ud 🙂")
    body = client.body() | {"metadata": {"n": 10**30, "s": "\udc00"}}

    assert client.post(body).status_code == 200
    assert "9000" in provider.last.text
    assert "listen on? \ud83d \\ud 🙂" in provider.last.text
    assert provider.last.body["metadata"] == body["metadata"]


def test_the_off_header_passes_a_request_through(agent, provider, cli):
    cli("memory", "add", "Staging listens on port 9000")
    client = agent(headers={"x-killick": "off"})

    assert "9000" not in client.say("Which port does staging listen on?").text
    assert "x-killick" not in provider.last.headers


@pytest.mark.parametrize("encoding", [None, *COMPRESSORS])
def test_an_oversized_body_gets_413(agent, proxy, provider, encoding):
    proxy.configure(server={"max_body_mb": 1})
    proxy.restart()
    body = b" " * (3 << 20)
    headers = {"content-encoding": encoding} if encoding else {}

    response = agent().post(COMPRESSORS[encoding](body) if encoding else body, headers)

    assert response.status_code == 413
    assert "server.max_body_mb" in response.json()["error"]["message"]
    assert not provider.seen


@every_api
def test_an_unreachable_upstream_gets_502_in_the_providers_shape(agent, provider, cli, api):
    provider.close()
    client = agent(api)
    client.items += client.api.prompt("Go on.")

    response = client.post()

    assert response.status_code == 502
    error = response.json()["error"]
    assert provider.url in error["message"]
    shapes = {"messages": {"type"}, "gemini": {"code", "status"}}
    assert error.keys() - {"message"} == shapes.get(api, {"type", "param", "code"})
    assert receipt(cli)["requests"] == 1


@pytest.mark.parametrize("started", [False, True])
def test_a_client_that_hangs_up_cancels_the_upstream_call(proxy, provider, cli, started):
    cancelled = threading.Event()
    opening = {"type": "message_start", "message": {"usage": {"input_tokens": 55}}}

    async def hang(request):
        if started:
            response = web.StreamResponse()
            await response.prepare(request)
            await response.write(sse([opening]))
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.set()

    provider.will_handle(hang)
    body = b'{"messages": [{"role": "user", "content": "Go"}]}'
    head = f"POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", proxy.port)) as connection:
        connection.sendall(head.encode() + body)
        wait_until(lambda: provider.seen)
        while started and b"message_start" not in connection.recv(4096):
            pass

    assert cancelled.wait(30)
    proxy.settle()
    assert (receipt(cli)["requests"], receipt(cli)["input_tokens"]) == (1, 55 if started else 0)


def test_a_stream_that_breaks_upstream_breaks_for_the_agent(agent, provider):
    async def reset(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(b"data: {}\n\n")
        request.transport.close()
        return response

    provider.will_handle(reset)
    client = agent()
    client.items += client.api.prompt("Go on.")

    with pytest.raises(httpx.TransportError):
        client.post()
    assert client.ask().rejected is None


def test_a_silent_upstream_is_given_up(agent, proxy, provider):
    proxy.configure(server={"silence_seconds": 0.05})
    proxy.restart()
    provider.will_handle(lambda request: asyncio.sleep(60))

    response = agent().post(b"{}")

    assert response.status_code == 502
    assert "did not answer in time" in response.text


@pytest.mark.parametrize(
    "headers",
    [{"host": "shop.example"}, {"origin": "https://shop.example"}, {"origin": "null"},
     {"host": "localhost.shop.example"}, {"origin": "http://localhost:1"}],
)  # fmt: skip
@pytest.mark.parametrize("path", ["/v1/models", "/_killick/health"])
def test_foreign_hosts_and_origins_are_refused(proxy, provider, headers, path):
    assert proxy.client.get(proxy.url + path, headers=headers).status_code == 403
    assert not provider.seen


def test_each_credential_goes_to_its_own_upstream(server_loop, http, home, provider):
    plan = Provider(server_loop)
    proxy = Proxy(server_loop, http, home, provider, override=False)
    proxy.configure(
        upstreams={
            "anthropic": f"{provider.url}/a",
            "openai": f"{provider.url}/api/v1/",
            "gemini": f"{provider.url}/g",
            "chatgpt": f"{plan.url}/backend-api/codex",
        }
    )
    url = proxy.start().url
    http.post(f"{url}/v1/responses", json={"input": "Go"}, headers={"ChatGPT-Account-ID": "a"})
    http.post(f"{url}/v1/responses", json={"input": "Go"})
    http.get(f"{url}/p/abc/v1/models", headers={"anthropic-version": "2023-06-01"})
    http.get(f"{url}/v1beta/models")
    proxy.stop()
    plan.close()

    assert [seen.target for seen in plan.seen] == ["/backend-api/codex/responses"]
    targets = [seen.target for seen in provider.seen]
    assert targets == ["/api/v1/responses", "/a/v1/models", "/g/v1beta/models"]


def test_state_is_private_and_holds_no_credential(agent, proxy, home, caplog):
    secret = "sk-ant-api03-never-stored"
    proxy.configure(compaction={"budget_tokens": 1500})
    agent(headers={"x-api-key": secret, "authorization": f"Bearer {secret}"}).work(5)
    proxy.settle()

    stored = [path for path in home.rglob("*") if path.is_file() and path.name != "config.toml"]
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in stored} == {0o600}
    assert not any(secret.encode() in path.read_bytes() for path in stored)
    assert secret not in caplog.text


def test_a_port_in_use_gets_one_clear_line(proxy, provider, cli_process):
    result = cli_process("serve", "--port", proxy.port, "--upstream", provider.url)

    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        f"Error: port {proxy.port} is already in use. Pick another with --port."
    ]
