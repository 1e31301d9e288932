import json
from pathlib import Path

import pytest

from tests.support.agent import read

CENTS = "We decided to store prices as integer cents because floats lose pennies."
FENCE = "--- KILLICK BEFORE A WRITE"


@pytest.fixture
def known(repo, cli, remember, tie):
    """money.py has a decision, a question and a companion."""
    for n in range(2):
        repo.commit(f"Change {n}", "money.py", "test money é.py")
    decision = remember(CENTS)
    tie(decision, "money.py")
    cli("question", "open", "What about yen?", "--about", decision)


def assert_is_whole(text):
    assert CENTS in text and "What about yen?" in text
    assert "Usually changed with money.py: test money é.py (2 of 2 commits)" in text


def test_the_real_command_briefs_once(known, cli_process, project_dir):
    event = {"session_id": "s1", "cwd": str(project_dir), "hook_event_name": "PreToolUse"}
    event |= {"tool_name": "Write", "tool_input": {"file_path": "money.py", "content": ""}}
    answer = json.loads(cli_process("hook", "pre-tool-use", input=json.dumps(event)).stdout)
    assert answer["hookSpecificOutput"].keys() == {"hookEventName", "additionalContext"}
    assert_is_whole(answer["hookSpecificOutput"]["additionalContext"])
    assert cli_process("hook", "pre-tool-use", input=json.dumps(event)).stdout == ""


def test_a_sub_agent_is_briefed_for_itself(known, briefing):
    assert briefing("money.py") == briefing("money.py", agent_id="a1") != ""


def test_codex_is_briefed_on_a_patch(known, hook):
    patch = "*** Begin Patch\n*** Update File: money.py\n@@\n-a\n+b\n*** End Patch\n"
    assert_is_whole(
        hook("apply_patch", {"command": patch})["hookSpecificOutput"]["additionalContext"]
    )


def test_gemini_is_briefed_after_a_read_and_the_proxy_adds_nothing(known, hook, agent):
    assert hook("read_file", {"file_path": "money.py"}, "BeforeTool") == {}
    answer = hook("read_file", {"file_path": "money.py"}, "AfterTool", tool_response={})
    assert_is_whole(context := answer["hookSpecificOutput"]["additionalContext"])
    gemini = agent("gemini", session=None)
    gemini.say("Go on", read("money.py", f"value = 1\n{context}"))
    assert gemini.provider.last.text.count(FENCE) == 1


@pytest.mark.parametrize("api", ["messages", "responses", "chat", "gemini"])
def test_without_hooks_the_proxy_briefs_on_the_first_read(known, proxy, agent, api):
    proxy.configure(knowledge={"decisions_tokens": 0})
    coder = agent(api, headers={"x-killick-project": str(Path.cwd())})
    coder.say("Go on", [read("money.py", "value = 1"), read("other.py", "x")])
    assert_is_whole(proxy.provider.last.text)
    proxy.restart()
    coder.say("Again", read("money.py", "value = 1"))
    assert proxy.provider.last.text.count(FENCE) == 1


def test_the_proxy_and_the_hook_do_not_repeat_each_other(known, proxy, agent, briefing):
    agent().say("Go on", read("money.py", "value = 1"))
    proxy.settle()
    assert briefing("money.py") == ""
    assert_is_whole(briefing("money.py", session_id="s2"))
    agent(session="s2").say("Tidy up money.py", read("money.py", "value = 1"))
    assert FENCE not in proxy.provider.last.text and "DECISIONS (" not in proxy.provider.last.text


def test_the_hook_briefs_again_after_a_compaction(known, proxy, agent, briefing):
    proxy.configure(compaction={"budget_tokens": 2000}, knowledge={"decisions_tokens": 0})
    assert briefing("money.py") and not briefing("money.py")
    agent().work(8)
    proxy.settle()
    assert_is_whole(briefing("money.py"))


def test_a_question_on_a_recalled_rule_comes_up(proxy, agent, cli, remember, briefing):
    rule = remember("Wrap every migration in a transaction", "--when", "writing a migration")
    cli("question", "open", "Does that hold for indexes?", "--about", rule)
    assert briefing("0001.sql") == ""
    agent().say("Write a migration in one transaction")
    proxy.settle()
    assert "Does that hold for indexes?" in briefing("0001.sql")


def test_at_most_three_questions(cli, briefing):
    for n in range(5):
        cli("question", "open", f"Question {n}?", "--file", "money.py")
    assert briefing("money.py").count("Open question") == 3


def test_companions_leave_out_sweeps_lockfiles_and_chance(repo, briefing):
    for n in range(3):
        repo.commit("Sweep", "a.py", *(f"swept{i}.py" for i in range(20)))
        repo.commit("Work", "a.py", "b.py", "uv.lock", "a_pb2.py", "gone.py", f"once{n}.py")
    for _ in range(2):
        repo.commit("More", "a.py", "b.py", "c.py")
    repo.git("rm", "-q", "gone.py")
    assert "a.py: b.py (5 of 5 commits), c.py (2 of 5 commits)\n" in briefing("a.py")


@pytest.mark.parametrize("damaged", ["memory.db", "knowledge.db"])
def test_a_damaged_database_costs_only_its_own_lookups(repo, home, briefing, damaged):
    for _ in range(2):
        repo.commit("Work", "a.py", "b.py")
    home.mkdir()
    (home / damaged).write_bytes(b"not a database" * 100)
    assert "b.py (2 of 2 commits)" in briefing("a.py")


@pytest.mark.parametrize("git", ["", "#!/bin/sh\nexec /bin/sleep 30\n"], ids=["missing", "hung"])
def test_without_a_working_git_the_rest_is_delivered(known, briefing, tmp_path, monkeypatch, git):
    if git:
        (tmp_path / "git").write_text(git)
        (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    text = briefing("money.py")
    assert CENTS in text and "yen" in text and "Usually" not in text


def test_an_empty_repository_and_a_shallow_clone_give_less(repo, briefing, tmp_path, hook):
    assert briefing("a.py") == ""
    for _ in range(3):
        repo.commit("Work", "a.py", "b.py")
    repo.git("clone", "-q", "--depth=1", f"file://{repo.root}", tmp_path / "clone")
    assert hook("Write", {"file_path": "a.py"}, cwd=str(tmp_path / "clone"), session_id="x") == {}


@pytest.mark.parametrize(
    "given", [None, [], "text", {"file_path": 3}, {"file_path": "a\0\ud800"}, {"file_path": "/x"}]
)
def test_odd_input_is_let_through(known, hook, given):
    assert hook("Edit", given) == hook("Read", given) == {}
