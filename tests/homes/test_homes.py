"""A home that any release wrote opens whole, and its plans replay byte for byte."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.homes.write import PROJECT, row_counts
from tests.support.fixtures import Proxy

HOMES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json.gz"))


@pytest.fixture(params=HOMES, ids=lambda path: path.name)
def expected(request, home, monkeypatch):
    shutil.copytree(request.param, home)
    monkeypatch.setenv("KILLICK_PROJECT_DIR", str(PROJECT))
    return json.loads(gzip.decompress((home / "expected.json.gz").read_bytes()))


def holds(now, then):
    """Later releases may add fields, and nothing else."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_there_is_a_home_to_open():
    assert HOMES


def test_what_was_stored_is_still_there(expected, home, cli):
    for listing, then in expected["listings"]:
        assert then
        assert holds(json.loads(cli(*listing).stdout), then), listing
    assert holds(row_counts(home), expected["rows"])


def test_plans_replay_identically(expected, server_loop, http, home, provider, cli):
    proxy = Proxy(server_loop, http, home, provider)
    proxy.configure(compaction={"mode": "observe"})  # replay, and start nothing new
    proxy.start()
    for path, replay in expected["replays"].items():
        assert http.post(proxy.url + path, content=json.dumps(replay["request"])).status_code == 200
        assert provider.last.raw.decode() == replay["forwarded"]
        assert "Staging listens on port 9000" in replay["forwarded"]
        references = re.findall(r"expand ([0-9a-f]{12})", replay["forwarded"])
        assert references
        assert all(cli("expand", name).stdout for name in references)
    proxy.stop()
