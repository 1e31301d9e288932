"""Every test gets throwaway homes, so none can read or write the developer's own."""

import os
import sys
import time

import pytest
from hypothesis import settings

sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins = [f"tests.support.{name}" for name in ("fixtures", "commands", "files", "stores")]

AGENT_VARIABLES = ("KILLICK_", "ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_", "CLAUDE_", "CODEX_")
PLACE_VARIABLES = (
    "CLINE_",
    "COPILOT_",
    "XDG_",
    "APPDATA",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "OPENCODE_",
)


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, because many tests wait on a process of their own."""
    workers = yield
    return workers if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ else workers + 1


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """KILLICK_HOME, with embeddings off so that nothing is downloaded."""
    for name in list(os.environ):
        if name.upper().startswith(AGENT_VARIABLES + PLACE_VARIABLES):
            monkeypatch.delenv(name)
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("KILLICK_HOME", str(tmp_path / "killick"))
    monkeypatch.setenv("KILLICK_EMBEDDINGS__ENABLED", "false")
    return tmp_path / "killick"


@pytest.fixture(autouse=True)
def in_utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def project_dir(tmp_path, monkeypatch):
    """An empty project, which is also the working directory."""
    folder = tmp_path / "shop"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder
