import subprocess
import sys
import time
from dataclasses import replace

from killick_core.local.project import project_at
from killick_core.model.call import Speaker
from killick_core.settings import Settings
from receipts.entries import Event, EventKind, Source
from receipts.ledger import DAY, Ledger
from receipts.reading import Scope, latest_session, read_account, read_calls
from receipts.render import as_text
from receipts.report import receipt_for
from tests.receipts.sessions import Session, words

WRITER = """
import pathlib, sys
from receipts.entries import Event, EventKind, Source
from receipts.ledger import Ledger
event = Event(EventKind.REDIRECT, Source.HOOK, "s", raw_tokens=3)
for _ in range(50):
    Ledger(pathlib.Path(sys.argv[1])).note(event)
"""


def test_many_processes_write_at_once(home, ledger):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, home]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    tally = read_account(ledger, Scope()).tally(EventKind.REDIRECT)
    assert (tally.count, tally.raw_tokens) == (200, 600)


def test_trimming_changes_no_total_and_the_receipt_says_so(home, ledger):
    old = Session(home, "old", at=time.time() - 40 * DAY)
    old.inject(words(50))
    old.call()
    old.save_something()
    old.wait(2 * DAY)
    old.work(2)
    before = old.receipt
    assert ledger.trim(time.time() - 30 * DAY) == 1
    assert ledger.trim(time.time() - 30 * DAY) == 0
    assert len(read_calls(ledger, Scope(session="old"))) <= 3
    assert old.receipt == replace(
        before, sinks=[], cache_lapses=[], integrity=replace(before.integrity, trimmed=True)
    )
    assert "detail was trimmed" in as_text(old.receipt)


def test_trimming_keeps_sub_agents_and_side_requests_apart(home, ledger):
    old, title = (Session(home, name, at=time.time() - 40 * DAY) for name in ("old", "title"))
    old.work(2)
    old.work(2, thread="explorer")
    title.call(speaker=Speaker.SIDE)
    assert ledger.trim(time.time() - 30 * DAY) == 2
    assert (old.receipt.sub_agents, latest_session(ledger)) == (1, "old")


def test_trimming_spares_a_live_session_however_old_its_start(home, ledger):
    live = Session(home, "live", at=time.time() - 40 * DAY)
    live.work(3)
    live.wait(40 * DAY)
    Session(home, "old", at=time.time() - 40 * DAY).work(2)
    live.work(1)
    assert ledger.trim(time.time() - 30 * DAY) == 1
    assert len(read_calls(ledger, Scope(session="live"))) == 4
    assert latest_session(ledger) == "live"


def test_an_event_with_no_session_joins_the_one_at_work_in_its_project(home, ledger):
    mine, idle = Session(home, "mine"), Session(home, "idle", project=project_at("/src/old"))
    idle.wait(-DAY)
    for session in (mine, idle, Session(home, "other", project=project_at("/src/blog"))):
        session.call()
    for project in ("/src/shop", "/src/old"):
        ledger.note(Event(EventKind.EXPANSION, Source.MCP, project=project, stored_tokens=100))
    assert (mine.receipt.expansions, idle.receipt.expansions) == (1, 0)
    assert mine.receipt.lifetime.expansions == 2


def test_a_run_covers_only_its_part_of_a_resumed_session(home, session):
    session.inject(words(20))
    session.call(run="first")
    session.work(2, run="second")
    second = receipt_for(home, Settings(), Scope(run="second"))
    assert (second.requests, second.memories_recalled) == (2, 0)
    assert receipt_for(home, Settings(), Scope(run="third")) is None


def test_forgetting_removes_calls_and_events(home, ledger):
    sessions = [Session(home, "a"), Session(home, "b"), Session(home, "c", project=None)]
    for session in sessions:
        session.work(1)
    ledger.forget_session("a")
    assert [session.receipt is None for session in sessions] == [True, False, False]
    Session(home, "b", project=None).work(1)
    ledger.forget_project("/src/shop")
    assert [session.receipt is None for session in sessions] == [True, True, False]
    assert {row[0] for row in ledger.database.query("SELECT session FROM events")} == {"c"}


def test_a_ledger_that_cannot_be_written_does_not_fail_the_caller(tmp_path, capsys):
    (tmp_path / "file").touch()
    Ledger(tmp_path / "file").note(Event(EventKind.EXPANSION, Source.CLI))
    assert "not in the ledger" in capsys.readouterr().err


def test_a_name_that_is_not_valid_unicode_is_kept(home):
    session = Session(home, "odd")
    session.name = "odd\udcff"
    session.call()
    assert session.receipt.requests == 1
