"""Fixtures for launching agents."""

import socket
from pathlib import Path

import pytest


@pytest.fixture
def port(monkeypatch):
    """A free port as server.port, and dead upstreams, so that no test reaches anything else."""
    with socket.create_server(("127.0.0.1", 0)) as spare, socket.socket() as dead:
        number = spare.getsockname()[1]
        spare.close()
        dead.bind(("127.0.0.1", 0))
        monkeypatch.setenv("KILLICK_SERVER__PORT", str(number))
        for api in ("ANTHROPIC", "OPENAI", "CHATGPT", "GEMINI"):
            url = f"http://127.0.0.1:{dead.getsockname()[1]}"
            monkeypatch.setenv(f"KILLICK_UPSTREAMS__{api}", url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        yield number


@pytest.fixture
def write_user_file():
    """Writes a file under the throwaway HOME, or anywhere given a full path."""

    def write_user_file(name, text):
        path = Path.home() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write_user_file
