import json
import re
import sqlite3
from contextlib import closing

import pytest

from receipts.ledger import DAY
from tests.support.agent import source


@pytest.fixture(autouse=True)
def small_budget(proxy):
    proxy.configure(compaction={"budget_tokens": 2500})


def age(home, session, days):
    with closing(sqlite3.connect(home / "plans.db")) as connection, connection:
        sql = "UPDATE steps SET stored_at = stored_at - ? WHERE session = ?"
        connection.execute(sql, (days * DAY, session))


def references(seen):
    found = set(re.findall(r"\b[0-9a-f]{12}\b", seen.text))
    assert found
    return found


def test_gc_erases_idle_sessions_and_keeps_all_that_a_fork_needs(agent, proxy, provider, home, cli):
    idle = agent("chat", session="idle")
    idle.say("Start on something else.")
    idle.work(7)
    erased = references(provider.last)
    trunk = agent(session="trunk")
    trunk.work(7)
    fork = trunk.fork()
    fork.headers["x-claude-code-session-id"] = "fork"
    before = fork.say("Go on.")
    proxy.settle()
    totals = json.loads(cli("receipt", "--all", "--json").stdout)["input_tokens"]
    age(home, "idle", 91)
    age(home, "trunk", 91)
    age(home, "fork", 89)

    assert json.loads(cli("gc", "--json").stdout)["sessions"] == 2

    assert json.loads(cli("receipt", "--all", "--json").stdout)["input_tokens"] == totals
    assert all(cli("expand", name).exit_code == 0 for name in references(before))
    assert any("nothing is archived" in cli("expand", name).stderr for name in erased)
    proxy.restart()
    fork.work(2)
    assert not any(seen.rejected for seen in provider.seen)


def test_a_private_session_is_kept_for_a_day(agent, proxy, provider, home, cli):
    agent(session="private", headers={"x-killick": "private"}).work(7)
    proxy.settle()
    assert "no session yet" in cli("inspect").stderr
    assert json.loads(cli("gc", "--json").stdout)["sessions"] == 0

    age(home, "private", 1.1)

    assert json.loads(cli("gc", "--json").stdout)["sessions"] == 1
    assert all(cli("expand", name).exit_code == 1 for name in references(provider.last))


@pytest.mark.parametrize("session", ["s1", None])
def test_requests_that_end_in_a_status_message_do_not_pile_up(agent, proxy, home, cli, session):
    proxy.configure(compaction={"budget_tokens": 500})
    client = agent("chat", session=session)
    client.say("Start.")
    for turn in range(8):
        client.items += client.api.prompt(source(f"part{turn}", 30))
        status = len(client.items)
        client.items += client.api.prompt(f"Open files: {turn}")
        client.ask()
        del client.items[status]
    proxy.settle()

    with closing(sqlite3.connect(home / "plans.db")) as connection:
        for table in ("steps", "snapshots", "edits"):
            assert 1 <= connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] <= 3
    assert "Open files: 7" in cli("inspect", "--json").stdout
