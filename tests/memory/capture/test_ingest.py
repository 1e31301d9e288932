import errno
import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from killick_core.local.project import project_at
from killick_core.settings import Settings
from killick_core.settings.capture import AGENTS
from memory.capture.ingest import ingest
from memory.capture.sources import READERS
from memory.store.memories import MemoryStore
from tests.support import transcripts as agents
from tests.support.files import files_holding
from tests.support.transcripts import T0, TALK, WRITERS, append, claude_record, codex_message

KEY = "sk-ant-api03-" + "a1B2" * 8
DECISION = "We decided to use PostgreSQL for the orders database."


def remembered(home, project_dir):
    return [memory.text for memory in MemoryStore(home).memories(project_at(project_dir).id)]


def test_every_agent_is_captured_once_however_often_it_is_read(ask, said, project_dir):
    for write in WRITERS.values():
        write(project_dir)
    assert [(r["read"], r["messages"]) for r in ask("ingest")] == [(1, 4)] * 7
    assert [(r["read"], r["unchanged"]) for r in ask("ingest")] == [(0, 1)] * 7
    assert [(r["read"], r["messages"]) for r in ask("ingest", "--force")] == [(1, 0)] * 7
    assert [said(f"s-{agent}") for agent in AGENTS] == [list(TALK)] * 7
    assert ask("search", "INJECTED") == []


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_growing_session_adds_only_its_new_turns(ask, said, project_dir, agent):
    WRITERS[agent](project_dir)
    ask("ingest")
    WRITERS[agent](project_dir, ["More", "Yes"], start=T0 + 600)
    assert ask("ingest", agent)[0]["messages"] == 2
    assert said(f"s-{agent}") == [*TALK, "More", "Yes"]


def test_a_rewritten_turn_is_replaced(ask, said, project_dir):
    agents.cursor(project_dir, ["Question", "Half an ans"])
    agents.cursor(project_dir, session="other")
    ask("ingest")
    agents.cursor(project_dir, ["Question", "A whole answer"])
    [report] = ask("ingest", "cursor")
    assert (report["read"], report["unchanged"]) == (1, 1)
    assert (said("s-cursor"), ask("search", "half")) == (["Question", "A whole answer"], [])


def test_a_copy_is_the_same_session_and_a_deleted_file_loses_nothing(ask, said, project_dir):
    path = agents.codex(project_dir)
    ask("ingest")
    assert ask("ingest", "codex", "--path", shutil.move(path, "copy.jsonl"))[0]["messages"] == 0
    ask("ingest")
    assert said("s-codex") == list(TALK)


def test_a_fork_keeps_only_its_own_turns(ask, said, project_dir):
    path = agents.claude(project_dir, session="parent")
    append(path, claude_record("user", "Try another way", T0 + 600, "fork", project_dir))
    ask("ingest")
    assert said("fork") == ["Try another way"]


def test_a_sub_agent_gives_its_report_and_teaches_nothing(ask, home, project_dir):
    agents.opencode(project_dir, [DECISION, "Found 3 callers."], "a-child", T0 + 30, "s-opencode")
    agents.opencode(project_dir)
    ask("ingest")
    shown = ask("show", "s-opencode")
    assert shown["title"] == TALK[0]
    assert shown["messages"][2] == {
        "role": "sub-agent",
        "at": "2026-01-05T10:01:30Z",
        "text": "Found 3 callers.",
    }
    assert (len(shown["messages"]), remembered(home, project_dir)) == (5, [])


def test_a_half_written_line_waits_for_the_next_pass(ask, said, project_dir):
    path = agents.codex(project_dir)
    line = json.dumps(codex_message("user", "Café next", T0 + 600), ensure_ascii=False).encode()
    cut = line.index("é".encode()) + 1
    path.write_bytes(path.read_bytes() + line[:cut])
    assert (ask("ingest", "codex")[0]["problems"], said("s-codex")) == ([], list(TALK))
    path.write_bytes(path.read_bytes() + line[cut:] + b"\n")
    ask("ingest")
    assert said("s-codex") == [*TALK, "Café next"]


def test_a_corrupt_record_costs_only_itself(cli, said, project_dir):
    path = agents.claude(project_dir)
    with path.open("ab") as file:
        file.write(b'{"type": \xff\n[1]\n{"type": "user"}\n')
    append(path, claude_record("assistant", [], message={"usage": {"input_tokens": float("inf")}}))
    append(path, claude_record("user", "Still here", T0 + 600))
    result = cli("ingest")
    assert (result.exit_code, said("s-claude")) == (0, [*TALK, "Still here"])
    assert f"{path}, line 6: not valid JSON" in result.stderr
    assert f"{path}, line 8: 'message' is missing" in result.stderr


def test_a_corrupt_row_costs_only_itself(cli, said, project_dir):
    path = agents.cursor(project_dir)
    agents.put(path, "cursorDiskKV", {"composerData:x": b"{", f"bubbleId:s-cursor:b{T0}": b"{"})
    result = cli("ingest")
    assert (result.exit_code, said("s-cursor")) == (0, list(TALK[1:]))
    assert f"{path} (x)" in result.stderr
    assert f"{path} (s-cursor), bubble 1" in result.stderr


def test_a_locked_database_is_reported_and_read_later(cli, said, project_dir, monkeypatch):
    monkeypatch.setattr("memory.capture.readers.records.LOCK_WAIT_SECONDS", 0.01)
    path = agents.cursor(project_dir)
    agents.gemini(project_dir)
    with closing(sqlite3.connect(path)) as owner:
        owner.execute("BEGIN EXCLUSIVE")
        assert f"cannot read {path}: database is locked" in cli("ingest").stderr
    assert said("s-gemini") == list(TALK)
    assert (cli("ingest").exit_code, said("s-cursor")) == (0, list(TALK))


@pytest.mark.parametrize(
    ("agent", "old", "new"),
    [
        ("claude", '"message"', '"body"'),
        ("claude", '"type": "text"', '"type": "prose"'),
        ("codex", "response_item", "item"),
        ("codex", '"content"', '"parts"'),
        ("cline", '"role"', '"speaker"'),
        ("copilot", "requests", "exchanges"),
        ("gemini", '"type"', '"role"'),
        ("gemini", '"text"', '"value"'),
    ],
)
def test_a_changed_format_is_an_error_each_time(cli, project_dir, agent, old, new):
    path = WRITERS[agent](project_dir)
    path.write_text(path.read_text().replace(old, new))
    for _ in range(2):
        result = cli("ingest")
        assert result.exit_code == 1
        assert f"Found 1 {READERS[agent].label} session, read 0. {path}" in result.stderr


def test_sessions_that_never_began_are_no_error(ask, project_dir):
    for write in WRITERS.values():
        write(project_dir, [])
    assert [(r["found"], r["messages"], r["problems"]) for r in ask("ingest")] == [(1, 0, [])] * 7


def test_a_path_must_name_its_agent_and_hold_sessions(cli, project_dir):
    assert "name the agent" in cli("ingest", "--path", project_dir).stderr
    assert "holds no Codex sessions" in cli("ingest", "codex", "--path", project_dir).stderr
    assert ".codex/sessions" in cli("ingest").stdout


def test_secrets_reach_no_file(ask, said, home, project_dir):
    agents.codex(project_dir, [f"{'x ' * 28}Remember that our key is {KEY}", f"Using {KEY}"])
    ask("ingest")
    assert said("s-codex")[1] == "Using [REDACTED]"
    assert not files_holding(home, KEY[:17])


def test_the_later_decision_stands_whichever_agent_is_read_first(ask, home, project_dir):
    later = "We decided to use MySQL instead of PostgreSQL for the orders database."
    agents.claude(project_dir, [later, "Fine."], start=T0 + 86400)
    agents.codex(project_dir, [DECISION, "Fine."])
    ask("ingest")
    [memory] = MemoryStore(home).memories(project_at(project_dir).id)
    assert (memory.text, memory.agent, memory.created_at) == (later, "claude", T0 + 86400)


def test_a_session_teaches_once_its_project_is_known(ask, home, project_dir):
    agents.cursor(project_dir, [DECISION, "Fine."])
    storage = agents.editor("Cursor") / "workspaceStorage"
    late = shutil.move(storage, project_dir)
    assert ask("ingest", "cursor")[0]["memories"] == 0
    shutil.move(late, storage)
    ask("ingest")
    assert remembered(home, project_dir) == [DECISION]


def test_a_deleted_memory_is_not_learned_again(ask, home, project_dir):
    agents.codex(project_dir, [DECISION, "Fine."])
    assert ask("ingest", "codex")[0]["memories"] == 1
    store = MemoryStore(home)
    store.forget(*store.memories(project_at(project_dir).id))
    ask("ingest", "--force")
    assert remembered(home, project_dir) == []


@pytest.mark.parametrize(
    "pattern",
    ["/src/[client]", "/src/*", "*client*", "app", "/src/[client]/app/**", "app/**", "/**/src"],
)
def test_an_excluded_project_waits_until_it_is_not(ask, configure, pattern):
    agents.codex("/src/[client]/app")
    agents.claude("/opt/shop")
    configure(f"[capture]\nexclude = ['{pattern}']")
    ask("ingest")
    assert [hit["agent"] for hit in ask("search", "join", "--all-projects")] == ["claude"]
    configure("")
    ask("ingest")
    assert len(ask("search", "join", "--all-projects")) == 2


def test_roots_replace_an_agents_folders(ask, cli, configure, project_dir):
    shutil.move(agents.codex(project_dir), project_dir / "kept.jsonl")
    agents.claude(project_dir)
    configure(f"[capture.roots]\nclaude = []\ncodex = ['{project_dir}']")
    assert [r["agent"] for r in ask("ingest") if r["read"]] == ["codex"]
    configure("[capture.roots]\nvim = []")
    assert "capture.roots names vim" in cli("ingest").stderr


def test_thinking_is_kept_only_when_asked_for(ask, configure, project_dir):
    thought = [{"type": "thinking", "thinking": "Perhaps an index"}]
    append(agents.claude(project_dir), claude_record("assistant", thought, T0 + 600))
    ask("ingest")
    assert ask("search", "perhaps") == []
    configure("[capture]\nthinking = true")
    ask("ingest")
    assert [hit["role"] for hit in ask("search", "perhaps")] == ["thinking"]


def test_one_project_can_be_read_alone(ask, home, project_dir):
    agents.codex(project_dir)
    agents.claude("/src/other")
    reports = ingest(home, Settings(), project=project_at(project_dir))
    assert [report.agent for report in reports if report.read] == ["codex"]
    assert [report["agent"] for report in ask("ingest") if report["read"]] == ["claude"]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
@pytest.mark.parametrize("by_path", [False, True])
def test_an_unreadable_folder_is_reported(cli, project_dir, monkeypatch, agent, by_path):
    closed, scandir = agents.WRITERS[agent](project_dir).parent, os.scandir

    def refusing(folder):  # modes would not stop root
        if str(folder) == str(closed):
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    result = cli("ingest", agent, *["--path", closed.parent] * by_path)
    assert result.exit_code == 1
    assert result.stderr.count(f"cannot read {closed}: Permission denied") == 1
