"""`provider`, `proxy` and `agent`: real servers on loopback.

def test_recall(agent, cli):
    cli("memory", "add", "Staging listens on port 9000")
    assert "9000" in agent().say("Which port does staging use?").text
"""

import random
import socket
import time
from contextlib import contextmanager
from functools import partial

import httpx
import pytest
import tomlkit

from killick_core.local.home import private_folder
from killick_core.model.tokens import encoding
from killick_core.settings.load import load_settings
from proxy.http.server import serving
from tests.support.agent import Agent
from tests.support.provider import Loop, Provider


class Proxy:
    """Killick, in this process. It reads `config.toml` afresh whenever that changes."""

    def __init__(self, loop, client, home, provider, *, override=True):
        self.client, self.home, self.provider = client, home, provider
        self._loop, self._upstream = loop, provider.url if override else None
        self._serving = None

    def configure(self, **sections):
        """Replace config.toml: `configure(compaction={"budget_tokens": 2000})`."""
        (private_folder(self.home) / "config.toml").write_text(tomlkit.dumps(sections))

    def start(self):
        settings = load_settings(self.home)
        self._serving = serving(self.home, settings, port=0, upstream=self._upstream)
        self.port = self._loop.run(self._serving.__aenter__())
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def stop(self):
        if self._serving:
            self._loop.run(self._serving.__aexit__(None, None, None))
        self._serving = None

    def restart(self):
        self.stop()
        self.start()

    def health(self):
        return self.client.get(f"{self.url}/_killick/health").json()

    def settle(self):
        """Wait until every finished call has been recorded by every feature."""
        wait_until(lambda: not self.health()["pending"])


def wait_until(condition, seconds=30):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.005)
    return value


@pytest.fixture(scope="session")
def server_loop():
    encoding()  # once, and not in the background of whichever test is first
    return Loop()


@pytest.fixture(scope="session")
def http():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def provider(server_loop):
    provider = Provider(server_loop)
    yield provider
    provider.close()


@pytest.fixture
def proxy(server_loop, http, home, provider):
    proxy = Proxy(server_loop, http, home, provider).start()
    yield proxy
    proxy.stop()


@pytest.fixture
def agent(proxy, project_dir):
    """Makes agents that work in `project_dir`: `agent("responses", session="s2")`."""
    return partial(Agent, proxy, cwd=project_dir)


@contextmanager
def _claimed_port():
    """Below the range that the system hands out. Holding it for UDP keeps other workers off it."""
    for number in random.sample(range(20_000, 32_000), 100):
        with socket.socket(type=socket.SOCK_DGRAM) as claim:
            try:
                claim.bind(("127.0.0.1", number))
                socket.create_server(("127.0.0.1", number)).close()
            except OSError:
                continue
            yield number
            return
    pytest.fail("found no free port")


@pytest.fixture
def port(monkeypatch):
    """A free port as server.port, and dead upstreams, so that no test reaches anything else."""
    with _claimed_port() as number, socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        monkeypatch.setenv("KILLICK_SERVER__PORT", str(number))
        for api in ("ANTHROPIC", "OPENAI", "CHATGPT", "GEMINI"):
            url = f"http://127.0.0.1:{dead.getsockname()[1]}"
            monkeypatch.setenv(f"KILLICK_UPSTREAMS__{api}", url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        yield number
