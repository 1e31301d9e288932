import shutil
import time
from types import SimpleNamespace

import pytest

from killick_core.local.project import project_at
from proxy.store.compaction import CompactionStore
from tests.support import transcripts as agents
from tests.support.files import files_holding

DECISION = "We decided to use Quokkabase for the orders database."


@pytest.mark.parametrize("target", [["s-claude"], ["--project", ".", "--yes"]])
def test_forgetting_leaves_no_trace_in_any_file(ask, cli, agent, proxy, home, project_dir, target):
    proxy.configure(compaction={"budget_tokens": 2000})
    claude = agent(session="s-claude")
    claude.say(DECISION)
    claude.work(8)
    agent(session="elsewhere", cwd="/src/other").say("Hello")
    proxy.settle()
    agents.claude(project_dir, [DECISION, "Wombats agree."])
    agents.codex("/src/other")
    ask("ingest")
    call = SimpleNamespace(session="s-claude", thread="", project_id=project_at(project_dir).id)
    CompactionStore(home).save_anchors(call, [DECISION])
    assert {name.partition(".")[0] for name in files_holding(home, "s-claude")} >= {
        *("capture", "memory", "plans", "ledger", "knowledge", "compaction")
    }

    assert "archived originals" in cli("forget", *target).stdout
    assert files_holding(home, "s-claude", "quokkab", "wombat", "module_") == []
    assert ask("ingest", "claude", "--force")[0]["skipped"] == 1
    assert len(ask("search", "join", "--all-projects")) == 1
    assert ask("receipt", "--session", "elsewhere")["requests"] == 1
    claude.say("And the session goes on")


def test_a_gemini_session_is_forgotten_under_both_its_ids(
    ask, cli, agent, proxy, home, project_dir
):
    agent("gemini", session=None, headers={"user-agent": "GeminiCLI/0.72.0"}).say(DECISION)
    proxy.settle()
    agents.gemini(project_dir, [DECISION, "Done."], start=time.time())
    ask("ingest")
    assert "memories, plans" in cli("forget", "s-gemini").stdout
    assert files_holding(home, "quokkab") == []


def test_a_forgotten_projects_past_is_refused_and_its_future_is_not(ask, cli, project_dir):
    agents.codex(project_dir, session="read")
    ask("ingest")
    agents.codex(project_dir, session="unread")
    assert cli("forget", "--project", ".", input="n").exit_code == 1
    assert len(ask("search", "join")) == 1
    assert cli("forget", "--project", ".", input="y").exit_code == 0
    agents.codex(project_dir, session="new", start=time.time() + 1)
    ask("ingest")
    assert [hit["session"] for hit in ask("search", "join")] == ["new"]


def test_forget_does_not_guess(ask, cli, said, project_dir):
    agents.cursor(project_dir)
    ask("ingest")
    assert "at least 6 characters" in cli("forget", "s").stderr
    assert "nothing is kept of a session called unknown" in cli("forget", "unknown").stderr
    assert "give a SESSION or --project" in cli("forget").stderr
    assert said("s-cursor") == list(agents.TALK)


def test_a_folder_that_is_gone_or_unnamed_is_not_the_project_around_it(ask, cli, project_dir):
    old = project_dir / "vendor/old"
    for repository in (project_dir, old):
        (repository / ".git").mkdir(parents=True)
        (repository / ".git/HEAD").touch()
    agents.claude(project_dir)
    agents.codex(old)
    ask("ingest")
    shutil.rmtree(old)
    assert [hit["agent"] for hit in ask("search", "join", "--project", "vendor/old")] == ["codex"]

    for command in (["forget", "--yes"], ["search", "join"], ["receipt"]):
        assert "--project is empty" in cli(*command, "--project", "").stderr
    assert "nothing is kept" in cli("forget", "--project", "vendor/typo", "--yes").stderr
    assert f"Erased project {old}:" in cli("forget", "--project", "vendor/old", "--yes").stdout
    assert [hit["agent"] for hit in ask("search", "join", "--all-projects")] == ["claude"]
