import pytest

from killick_core.local.database import Database
from receipts.ledger import MIGRATIONS


@pytest.fixture
def events(home):
    sql = "SELECT kind, file, stored_tokens FROM events"
    return lambda: list(map(tuple, Database(home / "ledger.db", MIGRATIONS).query(sql)))


def test_unchanged_rereads_are_counted(hook, write, events):
    write("a.py", "one")
    hook("Read", {"file_path": "a.py"})
    hook("Bash", {"command": "cat a.py"})
    hook("Read", {"file_path": "a.py", "offset": 5})
    write("a.py", "changed")
    hook("Read", {"file_path": "a.py"})
    assert events() == [("re-read", "a.py", 0)]


def test_a_private_session_tells_the_ledger_nothing(hook, write, events, monkeypatch):
    monkeypatch.setenv("KILLICK_PRIVATE", "1")
    write("a.py", "one")
    for _ in range(2):
        hook("Read", {"file_path": "a.py"})
    assert events() == []


def test_an_oversized_read_is_redirected_once_if_asked_for(hook, write, events):
    write("big.log", "line\n" * 5000)
    write("big.png", b"\0" * 25000)
    assert hook("Read", {"file_path": "big.log"}, session_id="default") == {}
    write(".killick/config.toml", "[knowledge]\nredirect_read_bytes = 20000\n")
    assert hook("Read", {"file_path": "big.log", "limit": 50}) == {}
    assert hook("Read", {"file_path": "big.png"}) == {}
    answer = hook("Read", {"file_path": "big.log"})["hookSpecificOutput"]
    assert answer["permissionDecision"] == "deny"
    assert "25,000 bytes" in answer["permissionDecisionReason"]
    assert hook("Read", {"file_path": "big.log"}) == {}
    assert events() == [("redirect", "big.log", 0)]


def test_nor_does_one_that_a_header_made_private(hook, write, events, agent, proxy):
    agent(session="hushed", headers={"x-killick": "private"}).say("Hello")
    proxy.settle()
    write(".killick/config.toml", "[knowledge]\nredirect_read_bytes = 20000\n")
    write("big.log", "line\n" * 5000)
    write("a.py", "one")
    for _ in range(3):
        hook("Read", {"file_path": "big.log"}, session_id="hushed")
        hook("Read", {"file_path": "a.py"}, session_id="open")
    assert {file for _, file, _ in events() if file} == {"a.py"}
