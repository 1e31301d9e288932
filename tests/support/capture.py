"""Fixtures for reading what was captured."""

import json
import time

import pytest


@pytest.fixture(autouse=True)
def in_utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def ask(cli):
    """The JSON that a command prints."""

    def run(*arguments):
        result = cli(*arguments, "--json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


@pytest.fixture
def said(ask):
    return lambda session: [message["text"] for message in ask("show", session)["messages"]]


@pytest.fixture
def configure(home):
    def write(text):
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text(text)

    return write
