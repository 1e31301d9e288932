import asyncio
import os
import socket
import ssl
import threading
from contextlib import ExitStack
from dataclasses import replace
from http.client import HTTPSConnection

import httpx
import pytest
from aiohttp import web

from certs.authority import Authority
from killick.serving import avoid_own_interception
from killick_core.settings import Settings
from killick_core.settings.intercept import InterceptSettings
from killick_core.settings.load import load_settings
from proxy.http.server import bind, serving

BODY = {"model": "claude-opus-5-5", "messages": [{"role": "user", "content": "x " * 600_000}]}


@pytest.fixture
def intercept(home, server_loop):
    """Starts a proxy that intercepts `localhost`, and returns that port."""
    with ExitStack() as stack:

        def intercept(upstream=None):
            settings = replace(load_settings(home), intercept=InterceptSettings(0, ("localhost",)))
            front = bind(0, "")
            running = serving(home, settings, port=0, upstream=upstream, intercept_on=front)
            server_loop.run(running.__aenter__())
            stack.callback(lambda: server_loop.run(running.__aexit__(None, None, None)))
            return front.getsockname()[1]

        yield intercept


def client_of(home, port):
    trust = ssl.create_default_context(cafile=Authority(home).certificate_file)
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    return httpx.Client(proxy=f"http://127.0.0.1:{port}", verify=trust, trust_env=False, timeout=10)


def test_a_listed_host_is_decrypted_and_served_by_the_core(intercept, home, provider, port, cli):
    with client_of(home, intercept(provider.url.replace("//", "//alice:secret@"))) as client:
        url = f"https://localhost:{port}/v1/messages?beta=true"
        answer = client.post(url, json=BODY, headers={"x-api-key": "dummy"})
    assert answer.json()["content"][-1]["text"] == "Done."
    assert provider.last.target == "/v1/messages?beta=true"
    assert provider.last.headers["x-api-key"] == "dummy"
    assert "proxy-authorization" not in provider.last.headers
    assert not (home / "launches").exists()
    assert '"requests": 1' in cli("receipt", "--json").stdout
    assert all(path.stat().st_mode & 0o077 == 0 for path in (home / "certs").iterdir())


def test_an_upstream_that_has_its_version_does_not_get_a_second(intercept, home, provider, port):
    with client_of(home, intercept(f"{provider.url}/api/v1")) as client:
        client.get(f"https://localhost:{port}/v1/models")
    assert provider.last.target == "/api/v1/models"


def test_a_reply_streams_from_the_true_origin(intercept, home, provider):
    first_arrived = threading.Event()

    async def slowly(request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b"data: one\n\n")
        in_time = await asyncio.to_thread(first_arrived.wait, 20)
        await response.write(b"data: two\n\n" if in_time else b"data: buffered\n\n")
        return response

    provider.will_handle(slowly)
    origin = provider.url.replace("127.0.0.1", "localhost")
    with client_of(home, intercept()) as client, client.stream("GET", f"{origin}/v1/x") as answer:
        lines = filter(None, answer.iter_lines())
        assert next(lines) == "data: one"
        first_arrived.set()
        assert list(lines) == ["data: two"]
    assert f"http://{provider.last.headers['host']}" == origin


def test_any_other_host_is_tunnelled_unread(intercept, tmp_path):
    own = Authority(tmp_path / "other")
    own.ensure(["other.example"])
    showing, asking = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    showing.load_cert_chain(own.key_file)
    asking.check_hostname, asking.verify_mode = False, ssl.CERT_NONE
    with showing.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True) as server:
        answering = threading.Thread(target=lambda: server.accept()[0].close(), daemon=True)
        answering.start()
        connection = HTTPSConnection("127.0.0.1", intercept(), context=asking, timeout=30)
        connection.set_tunnel(*server.getsockname())
        connection.connect()
        shown = ssl.DER_cert_to_PEM_cert(connection.sock.getpeercert(binary_form=True))
        answering.join()
        connection.close()
    assert shown == own.certificate_file.read_text()


def test_a_busy_port_is_named(cli, provider, monkeypatch):
    monkeypatch.setenv("KILLICK_INTERCEPT__PORT", provider.url.rpartition(":")[2])
    result = cli("serve", "--intercept", "--port", "0", "--upstream", provider.url)
    assert result.exit_code == 1 and "Pick another with intercept.port" in result.stderr


@pytest.mark.parametrize("own", ["127.0.0.1:7358", f"killick:{'a' * 16}@127.0.0.1:7357"])
def test_the_proxy_does_not_send_its_own_requests_to_itself(monkeypatch, own):
    monkeypatch.setenv("https_proxy", f"http://{own}")
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.example:7358")
    avoid_own_interception(Settings())
    assert "https_proxy" not in os.environ and "HTTP_PROXY" in os.environ
