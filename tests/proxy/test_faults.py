"""Whatever goes wrong inside Killick, the agent's call succeeds and nothing committed is lost."""

import asyncio
import gzip
import json
import resource
import sqlite3
import sys
import threading
from contextlib import closing

import httpx
import pytest
import zstandard
from aiohttp import web

from memory.store import memories
from proxy.features.compactor import Compactor
from proxy.features.recall import Recall
from proxy.store import schema
from proxy.store.plans import Plans
from tests.support.agent import Agent
from tests.support.fixtures import Proxy
from tests.support.process import ProxyProcess
from tests.support.provider import sse

QUESTION = "Which port does staging listen on?"
FACT = "Staging listens on port 9000"
STORES = ["plans.db", "ledger.db", "memory.db", "knowledge.db", "capture.db"]

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")


@pytest.fixture
def process(server_loop, http, home, provider):
    proxy = ProxyProcess(server_loop, http, home, provider)
    proxy.configure(compaction={"budget_tokens": 2500})
    yield proxy.start()
    proxy.stop()


@pytest.fixture
def underway(agent, proxy, cli):
    """A session with a compaction and a recall behind it, so that a lost plan gets a 400."""
    proxy.configure(compaction={"budget_tokens": 2500})
    client = agent()
    client.work(7)
    cli("memory", "add", FACT)
    assert FACT in client.say(QUESTION).text
    proxy.settle()
    return client


def integrity(cli):
    return json.loads(cli("receipt", "--json").stdout)["integrity"]


def broken(*arguments, **keywords):
    raise RuntimeError("quoting the request: sk-secret")


@pytest.mark.parametrize(
    ("owner", "method"), [(Compactor, "compact"), (Recall, "inject"), (Plans, "save")]
)
def test_an_internal_error_sends_the_committed_plan(underway, cli, monkeypatch, owner, method):
    monkeypatch.setattr(owner, method, broken)

    seen = underway.say("Go on.")

    assert (seen.rejected, seen.text.count(FACT), seen.body["stream"]) == (None, 1, True)
    assert integrity(cli)["fail_opens"] == 1
    assert "sk-secret" not in cli("receipt", "--json").stdout


def test_an_error_before_any_plan_sends_the_original_and_claims_nothing(agent, cli, monkeypatch):
    cli("memory", "add", FACT)
    monkeypatch.setattr(Plans, "save", broken)
    client = agent()
    client.items += client.api.prompt(QUESTION)
    body = json.dumps(client.body()).encode()

    response = client.post(body)

    assert client.provider.last.raw == body
    assert response.text.startswith("event: message_start")
    assert json.loads(cli("receipt", "--json").stdout)["avoided_tokens"] == 0


def test_a_plan_that_cannot_be_rendered_is_not_credited(agent, proxy, cli, monkeypatch):
    proxy.configure(compaction={"budget_tokens": 2500})
    client = agent("chat")
    client.work(7)
    avoided = json.loads(cli("receipt", "--json").stdout)["avoided_tokens"]
    monkeypatch.setattr("proxy.request.render", broken)

    assert len(client.say("Go on.").body["messages"]) >= len(client.items) - 1
    assert 0 < json.loads(cli("receipt", "--json").stdout)["avoided_tokens"] == avoided


def test_a_hung_stage_costs_one_call_its_planning(underway, agent, proxy, cli, monkeypatch):
    released = threading.Event()
    proxy.configure(server={"planning_seconds": 0.05}, compaction={"budget_tokens": 2500})
    underway.say("Read the new settings.")
    with monkeypatch.context() as patch:
        patch.setattr(Compactor, "compact", lambda *arguments: released.wait(30))
        assert FACT in underway.say("Go on.").text
    assert "planning: it took too long" in str(integrity(cli)["incidents"])

    proxy.configure()
    underway.say("Read the settings again.")
    assert FACT in agent(session="next").say(QUESTION).text
    released.set()


@pytest.mark.parametrize("store", STORES)
def test_a_locked_database(underway, home, provider, monkeypatch, store):
    monkeypatch.setattr(schema, "HURRIED_SECONDS", 0.01)
    underway.proxy.restart()
    with closing(sqlite3.connect(home / store, isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert FACT in underway.say("Go on.").text

    underway.work(4)
    assert not any(seen.rejected for seen in provider.seen)


def test_a_call_does_not_wait_for_a_database_that_cannot_even_be_read(underway, proxy, home, cli):
    proxy.stop()
    proxy.configure(server={"planning_seconds": 9})  # under the usual wait for a lock
    with closing(sqlite3.connect(home / "memory.db", isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(memories, "MIGRATIONS", [*memories.MIGRATIONS, "SELECT 1"])
            proxy.start()  # so it must migrate the file before it reads
        underway.say("Which port is that again?")

    incidents = str(integrity(cli)["incidents"])
    assert "database is locked" in incidents and "too long" not in incidents


@pytest.mark.parametrize("store", STORES[:3])
def test_a_read_only_database(underway, proxy, home, provider, store):
    proxy.stop()
    with closing(sqlite3.connect(home / store)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with (home / store).open("r+b") as file:
        file.seek(18)
        file.write(b"\x03")  # a write version from the future binds root too, as no mode does
    proxy.start()

    assert FACT in underway.say("Go on.").text
    underway.work(4)
    assert not any(seen.rejected for seen in provider.seen)


@pytest.mark.parametrize("store", STORES)
def test_a_corrupt_database_is_left_as_it_is(underway, proxy, home, store):
    proxy.stop()
    for path in home.glob(f"{store}*"):
        path.unlink(missing_ok=True)  # a connection that closes late removes the -wal file
    (home / store).write_bytes(b"not a database" * 500)
    proxy.start()

    underway.say("Go on.")
    underway.say("What did we decide about the cache?")

    assert (home / store).read_bytes() == b"not a database" * 500


def test_two_proxies_share_one_home(underway, proxy, server_loop, http, home, provider):
    second = Proxy(server_loop, http, home, provider).start()
    for turn in range(8):
        underway.proxy = (second, proxy)[turn % 2]
        underway.work(1)
    second.stop()

    assert not any(seen.rejected for seen in provider.seen)


@pytest.mark.parametrize("jump", [-1.7e9, -3600, 86_400 * 400, 2e11])
def test_a_clock_that_jumps(underway, provider, cli, jump):
    underway.clock += jump
    underway.work(2)
    underway.clock -= jump
    underway.work(2)

    assert not any(seen.rejected for seen in provider.seen)
    assert integrity(cli)["fail_opens"] == 0


def test_a_bad_project_file_is_reported_and_stops_nothing(agent, cli, project_dir):
    (project_dir / ".killick").mkdir()
    (project_dir / ".killick/config.toml").write_text(
        '[upstreams]\nanthropic = "http://127.0.0.1:1"'
    )
    cli("memory", "add", FACT)

    agent().say(QUESTION)

    assert "upstreams.anthropic cannot be set by a project" in str(integrity(cli)["incidents"])


def test_kill_9_at_each_point_of_a_request(process, provider, project_dir, cli):
    cli("memory", "add", FACT)
    client = Agent(process, cwd=project_dir)
    client.work(7)

    async def before_the_reply(request):
        process.process.kill()
        await asyncio.sleep(30)

    async def inside_the_reply(request):
        seen = provider.last
        seen.reply_items = client.api.reply(seen.body, "Half", (), 0)
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(sse(list(client.api.events(seen.reply_items, 1))[:-2]))
        await before_the_reply(request)

    for handler in (before_the_reply, inside_the_reply):
        client.items += client.api.prompt(QUESTION)
        provider.will_handle(handler)
        with pytest.raises(httpx.TransportError):
            client.post()
        lost = provider.last
        process.restart()
        if lost.reply_items:  # the agent keeps what it got, and carries on from there
            client.items += lost.reply_items
            assert FACT in client.say("Go on.").text
        else:
            assert client.ask().raw == lost.raw
    process.restart()
    client.work(3)

    assert not any(seen.rejected for seen in provider.seen)


def test_a_proxy_starts_on_a_full_disk(server_loop, http, home, provider):
    process = ProxyProcess(server_loop, http, home, provider)
    process.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    try:
        Agent(process).say("Hello.")
    finally:
        process.stop()


@linux_only
def test_a_full_disk(process, provider, project_dir, home):
    client = Agent(process, cwd=project_dir)
    client.work(7)
    process.settle()
    unlimited = resource.prlimit(process.process.pid, resource.RLIMIT_FSIZE)

    resource.prlimit(process.process.pid, resource.RLIMIT_FSIZE, (1, unlimited[1]))
    client.work(6)
    full = len(provider.last.raw)
    resource.prlimit(process.process.pid, resource.RLIMIT_FSIZE, unlimited)
    client.work(1)

    assert not any(seen.rejected for seen in provider.seen)
    assert len(provider.last.raw) < full
    with closing(sqlite3.connect(home / "plans.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)


@linux_only
def test_bombs_and_extreme_nesting_under_a_memory_cap(process, provider, project_dir):
    client = Agent(process, cwd=project_dir)
    client.work(1)
    resource.prlimit(process.process.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    zeros = bytes(16 << 20)
    bombs = {"gzip": gzip.compress(zeros) * 256, "zstd": zstandard.compress(zeros) * 256}

    for encoding, bomb in bombs.items():
        assert client.post(bomb, {"content-encoding": encoding}).status_code == 413
    for depth in (900, 5000, 5_000_000):
        nested = b'{"messages":[{"role":"user","content":%s}]}' % (b"[" * depth + b"]" * depth)
        provider.will_respond(400)
        assert client.post(nested).status_code == 400
        assert provider.last.raw == nested
    client.work(1)
