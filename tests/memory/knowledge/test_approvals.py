import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from killick_core.errors import KillickError
from memory.knowledge.store import KnowledgeStore
from memory.knowledge.trust import Act, TrustLog
from memory.store.memories import MemoryStore
from memory.store.records import Memory


@pytest.fixture
def question(cli):
    return cli("question", "open", "What about yen?", "--file", "money.py").stdout.strip()


def listed(cli, *arguments):
    return json.loads(cli(*arguments, "--json").stdout)


def granted(result):
    return re.search(r"--approval (\w+)", result.stdout)[1]


def at_a_terminal(*arguments, **variables):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")
    environment = {k: os.environ[k] for k in ("PATH", "HOME", "KILLICK_HOME")} | variables
    command = [sys.executable, "-m", "killick", *arguments]
    status = subprocess.call(command, stdin=theirs, stdout=theirs, env=environment, timeout=60)
    os.close(ours)
    os.close(theirs)
    return status


def test_a_question_is_opened_once(cli, question):
    assert re.fullmatch("OQ-[0-9a-f]{10}", question)
    assert cli("question", "open", "What  about yen?").stdout.strip() == question
    assert [(q["id"], q["files"]) for q in listed(cli, "question", "list")] == [
        (question, ["money.py"])
    ]
    assert "no memory 'm-none'" in cli("question", "open", "Why?", "--about", "m-none").stderr


@pytest.mark.parametrize("extra", [(), ("--grant",), ("--approval", ""), ("--approval", "é")])
def test_a_script_cannot_approve(cli, question, extra):
    assert cli("question", "close", question, *extra, input="y\n").exit_code == 1
    assert len(listed(cli, "question", "list")) == 1


def test_a_real_terminal_approves_unless_it_is_an_agents(cli, repo, question, briefing):
    assert at_a_terminal("question", "answer", question, "No decimals", GEMINI_CLI="1") == 1
    assert at_a_terminal("question", "answer", question, "No decimals") == 0
    [settled] = listed(cli, "question", "list", "--all")
    assert (settled["answer"], settled["settled_by"]) == ("No decimals", "Test <test@example.com>")
    assert "final" in cli("question", "close", question).stderr
    assert briefing("money.py") == ""


def test_saying_no_changes_nothing(cli, person, question):
    assert person("question", "close", question, says="n").exit_code == 1
    assert len(listed(cli, "question", "list")) == 1


def test_an_approval_serves_its_own_action_once(cli, repo, person, remember, monkeypatch):
    one, other = remember("Prices are cents."), remember("Logs go to stderr.")
    code = granted(person("review", one, "--verify", "--grant"))
    repo.git("config", "user.name", "Changed afterwards")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s9")
    assert cli("review", other, "--verify", "--approval", code).exit_code == 1
    assert cli("review", one, "--approve", "--approval", code).exit_code == 1
    assert cli("review", one, "--verify", "--approval", code, "--note", "Seen").exit_code == 0
    assert cli("review", one, "--verify", "--approval", code).exit_code == 1
    [record] = listed(cli, "review", one)
    assert record | {"at": 0} == {
        "action": "verify",
        "target": one,
        "detail": "",
        "at": 0,
        "who": "Test <test@example.com>",
        "how": "approval",
        "session": "s9",
        "note": "Seen",
    }


def test_an_approval_is_bound_to_the_answer(cli, person, question):
    code = granted(person("question", "answer", question, "Yes", "--grant"))
    assert cli("question", "answer", question, "No", "--approval", code).exit_code == 1
    assert cli("question", "answer", question, "Yes", "--approval", code).exit_code == 0


def test_an_approval_expires(cli, person, question, monkeypatch):
    code = granted(person("question", "close", question, "--grant"))
    later = time.time() + 16 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert "expired" in cli("question", "close", question, "--approval", code).stderr


def test_one_of_many_claimants_wins(home):
    act = Act("shop", "approve", "m-1")
    code = TrustLog(home).issue(act, "someone", "approval")

    def claim(_):
        try:
            with TrustLog(home).claim(act, code):
                return True
        except KillickError:
            return False

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(claim, range(8))) == 1


def test_a_failed_action_leaves_no_record(cli, person, remember):
    memory = remember("Prices are cents.")
    assert "superseding itself" in person("review", memory, "--supersede", memory).stderr
    assert listed(cli, "review", "--log") == []


def test_a_user_wide_memory_is_not_superseded_by_a_project_s(cli, home, person, remember):
    [everywhere] = MemoryStore(home).put([Memory("I prefer tabs.", None)])
    refusal = person("review", everywhere.id, "--supersede", remember("Black formats this repo."))
    assert "every other project" in refusal.stderr
    assert listed(cli, "review", "--log") == []


def test_flags_show_until_reviewed(cli, home, project_dir, person, tie, briefing):
    flagged = {"deliberate": True, "reviewed": False, "verified_at": time.time() - 181 * 86400}
    MemoryStore(home).put([Memory("Use cents.", str(project_dir), "decision", "d-1", **flagged)])
    tie("d-1", "money.py")
    assert "[d-1 STALE DELIBERATE UNREVIEWED]" in briefing("money.py")
    assert [waiting["id"] for waiting in listed(cli, "review")] == ["d-1"]
    person("review", "d-1", "--verify")
    person("review", "d-1", "--approve")
    assert "[d-1 DELIBERATE]" in briefing("money.py", session_id="s2")
    assert listed(cli, "review") == []


def test_records_outlast_a_wipe_and_are_never_exported(cli, home, project_dir, person, remember):
    person("review", remember("Prices are cents."), "--dispute", "--note", "Not for yen")
    exported = cli("memory", "export").stdout
    assert "Prices are cents." in exported and "yen" not in exported
    for store in (MemoryStore(home), KnowledgeStore(home)):
        store.forget_project(str(project_dir))
    assert [record["note"] for record in listed(cli, "review", "--log")] == ["Not for yen"]


def test_a_question_about_a_folder_is_refused(cli):
    Path("billing").mkdir()
    assert "billing is a folder" in cli("question", "open", "Why?", "--file", "billing").stderr
    assert listed(cli, "question", "list") == []
