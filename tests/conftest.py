"""Every test gets throwaway homes, so none can read or write the developer's own."""

import gc
import os
import sys
import time

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
gc.set_threshold(10_000)  # most of what a worker allocates is imported code, which is never garbage

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Hypothesis also draws the literals of whichever modules are loaded, so in spite of the seed, a
# test's examples would depend on what its worker had run before.
providers._get_local_constants = providers.Constants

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
CLOUD_VARIABLES = ("AWS_", "AZURE_", "CLOUD_ML_", "CLOUDSDK_")
# Or a cloud's library would ask the machine's metadata service for credentials.
NO_METADATA = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "METADATA_SERVER_DETECTION": "none",
}


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, because many tests wait on a process of their own."""
    workers = yield
    return workers if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ else workers + 1


def pytest_collection_finish():
    gc.freeze()


def pytest_runtest_logfinish():
    """Only the collector closes an abandoned database, and macOS allows 256 descriptors."""
    if len(os.listdir("/dev/fd")) > 100:  # noqa: PTH208
        gc.collect()
        gc.freeze()


def pytest_sessionfinish():
    gc.freeze()  # or pytest's last collections spend seconds on the SDKs' types


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """KILLICK_HOME, with embeddings off so that nothing is downloaded."""
    for name in list(os.environ):
        if name.upper().startswith(AGENT_VARIABLES + PLACE_VARIABLES + CLOUD_VARIABLES):
            monkeypatch.delenv(name)
    for name, value in NO_METADATA.items():
        monkeypatch.setenv(name, value)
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
