"""Write a small home for later releases to open: `python -m tests.homes.write NAME`."""

import gzip
import json
import math
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import httpx
from click.testing import CliRunner

from killick.main import killick
from memory.knowledge.trust import Act, TrustLog
from tests.proxy.standing.outfit import Outfitted
from tests.support.agent import Agent, source
from tests.support.apis import APIS
from tests.support.fixtures import Proxy
from tests.support.provider import Loop, Provider

# The home stores this path, so it cannot be random, or behind a link as /tmp is on macOS.
PROJECT = Path("/dev/shm/killick-shop")
LISTINGS = (
    ["memory", "list", "--json"],
    ["question", "list", "--json"],
    ["search", "invoices", "--all-projects", "--json"],
    *(["receipt", "--session", api, "--json"] for api in APIS),
)


def run(*arguments):
    result = CliRunner().invoke(killick, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def row_counts(home):
    counts = {}
    for path in sorted(home.glob("*.db")):
        with closing(sqlite3.connect(path)) as connection:
            for (table,) in connection.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table'"
            ):
                [(rows,)] = connection.execute(f'SELECT count(*) FROM "{table}"')
                counts[f"{path.stem}.{table}"] = rows
    return counts


def fill_project(home):
    (PROJECT / "README.md").write_text("# Shop\n\n## Releases\n\nA release is cut every Monday.\n")
    said = {"role": "user", "content": "We decided to number invoices by year."}
    answered = {
        "role": "assistant",
        "content": [{"type": "text", "text": "Invoices are renumbered."}],
    }
    shared = {"sessionId": "captured", "cwd": str(PROJECT), "timestamp": "2026-01-05T10:00:00Z"}
    records = [
        shared | {"type": m["role"], "uuid": m["role"], "message": m} for m in (said, answered)
    ]
    (PROJECT / "captured.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    run("docs", "ingest")
    run("ingest", "claude", "--path", PROJECT / "captured.jsonl")
    run("memory", "add", "Staging listens on port 9000")
    run("question", "open", "Should refunds restock?", "--file", "refunds.py")
    TrustLog(home).issue(Act(str(PROJECT), "verify", "m-1"), "a maintainer", "terminal")


def next_request(agent):
    """A request to come, and what the plan makes of it."""
    agent.say("Which port does staging listen on?")
    agent.items += agent.api.prompt("Go on.")
    agent.post(headers={"x-claude-code-request-class": "compaction"})
    return {"request": agent.body(), "forwarded": agent.provider.last.raw.decode()}


def has_folded(home):
    with closing(sqlite3.connect(home / "ledger.db")) as connection:
        return connection.execute("SELECT 1 FROM events WHERE detail LIKE '%to fold'").fetchone()


@patch("proxy.features.compactor.UNCACHED_CALLS", math.inf)  # the stand-in reports no cache
def every_edit(proxy):
    """An agent whose plan has trims, a cache lifetime and a fold."""
    proxy.configure(standing={"instructions_on_demand": True}, cache={"standing": "1h"})
    agent = Outfitted(proxy, cwd=PROJECT, session="outfitted")
    agent.tools[0]["description"] += source("field", 400)
    while not has_folded(proxy.home):
        agent.work(1, lines=200)
        proxy.settle()
    return agent


def play(home):
    """The requests to come, by path."""
    loop, replays = Loop(), {}
    with httpx.Client(trust_env=False) as client:
        proxy = Proxy(loop, client, home, Provider(loop))
        proxy.configure(compaction={"budget_tokens": 1000})
        proxy.start()
        for api in APIS:
            agent = Agent(proxy, api, cwd=PROJECT, session=api)
            agent.say("From now on, never push to the release branch.")
            agent.work(6, lines=30)
            replays[agent.path] = next_request(agent)
        agent = every_edit(proxy)
        replays[f"{agent.path}?beta=true"] = next_request(agent)
        proxy.stop()
    return replays


def main(name):
    home = Path(tempfile.mkdtemp())
    os.environ.update(HOME=str(home), KILLICK_HOME=str(home), KILLICK_EMBEDDINGS__ENABLED="false")
    target = Path(__file__).resolve().parent / name
    target.mkdir()
    PROJECT.mkdir()
    try:
        os.chdir(PROJECT)
        fill_project(home)
        expected = {"replays": play(home), "rows": row_counts(home)}
        expected["listings"] = [(listing, json.loads(run(*listing))) for listing in LISTINGS]
    finally:
        shutil.rmtree(PROJECT)
    shutil.copy(home / "config.toml", target)
    for path in home.glob("*.db"):
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("VACUUM INTO ?", [str(target / path.name)])
    (target / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
