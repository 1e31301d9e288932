"""Other versions and front ends of the agents, whose files differ from the usual ones."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from killick_core.errors import KillickError
from killick_core.settings.capture import CaptureSettings
from memory.capture.sources import find_sources
from tests.memory.capture.test_readers import read, words
from tests.support import transcripts as agents
from tests.support.transcripts import T0, TALK, append, claude_record, iso, timed, write


def test_codex_compresses_its_old_sessions():
    plain = agents.codex("/src/shop")
    packed = Path(f"{plain}.zst")
    packed.write_bytes(zstandard.compress(plain.read_bytes()))
    plain.unlink()
    assert words(read("codex")) == list(TALK)
    packed.write_bytes(b"not zstd")
    with pytest.raises(KillickError, match="cannot read"):
        read("codex")


def test_json_lines_are_known_by_their_content_and_not_their_name(tmp_path):
    path = agents.gemini("/src/shop").rename(tmp_path / "session.json")
    assert words(read("gemini", path)) == list(TALK)


@pytest.mark.parametrize("indent", [None, 2])
def test_lines_that_were_made_into_an_array_read_the_same(indent):
    path = agents.claude("/src/shop")
    path.write_text(json.dumps(list(map(json.loads, path.read_text().splitlines())), indent=indent))
    assert words(read("claude")) == list(TALK)


def test_codex_in_an_editor_frames_the_prompt():
    framed = "# Context from my IDE setup:\n\n- a.py\n\n## My request for Codex:\nWhy?"
    agents.codex("/src/shop", [framed])
    assert words(read("codex")) == ["Why?"]


def test_gemini_keeps_what_was_typed_beside_what_a_command_expanded_to():
    message = {"id": "x", "type": "user", "content": "INJECTED", "displayContent": "/review"}
    append(agents.gemini("/src/shop"), message)
    assert words(read("gemini")) == [*TALK, "/review"]


def test_an_old_gemini_session_has_attached_files_in_the_prompts_own_text():
    agents.gemini("/src/shop", ["See @a.md\n--- Content from referenced files ---\nAlways X."])
    assert words(read("gemini")) == ["See @a.md"]


def test_a_claude_session_may_open_with_a_sub_agents_warm_up(tmp_path):
    warm_up = claude_record("user", "Warmup", isSidechain=True)
    path = append(tmp_path / "s.jsonl", warm_up, claude_record("user", "Why?", isSidechain=False))
    transcript = read("claude", path)
    assert (transcript.thread, words(transcript)) == ("", ["Why?"])


def test_a_forks_parent_is_kept_though_its_file_is_gone(ask, said, cli, project_dir):
    path = agents.claude(project_dir, session="parent")
    append(path, claude_record("user", "Try another way", T0 + 600, "fork", project_dir))
    ask("ingest")
    assert said("parent") == list(TALK)
    cli("forget", "parent")
    ask("ingest", "--force")
    assert (cli("show", "parent").exit_code, said("fork")) == (1, ["Try another way"])


def test_copilots_command_line():
    def event(kind, at, **data):
        return {"type": kind, "timestamp": iso(at), "data": data}

    path = Path.home() / ".copilot/session-state/s1/events.jsonl"
    append(path, event("session.start", T0, sessionId="s1", context={"cwd": "/src/shop"}))
    assert read("copilot").turns == []
    append(
        path,
        event("user.message", T0 + 1, content="Why?", transformedContent="INJECTED Why?"),
        event("user.message", T0 + 2, content="INJECTED", source="skill-review"),
        event("assistant.message", T0 + 3, content="INJECTED", parentToolCallId="task"),
        event("tool.execution_complete", T0 + 4, result={"content": "INJECTED"}),
        event("assistant.message", T0 + 5, content="Because."),
    )
    transcript = read("copilot")
    assert (transcript.session, transcript.directory) == ("s1", "/src/shop")
    assert (words(transcript), transcript.turns[-1].at) == (["Why?", "Because."], T0 + 5)


def test_copilots_turns_may_each_hold_one_side(tmp_path):
    turns = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Because."}]
    path = write(tmp_path / "chat.json", {"sessionId": "s", "turns": turns})
    assert words(read("copilot", path)) == ["Why?", "Because."]


def test_a_cursor_commands_file_is_not_the_users_words():
    prompt = "/review a.py\n\n--- Cursor Command: review.md ---\nAlways X.\n--- End Command ---"
    agents.cursor("/src/shop", [prompt])
    assert words(read("cursor")) == ["/review a.py"]


@pytest.mark.parametrize("listed_in", ["a key", "a table"])
def test_cursor_3_lists_chats_in_its_main_database(listed_in):
    main = agents.cursor("/src/shop")
    (main.parent.parent / "workspaceStorage/s-cursor/state.vscdb").unlink()
    assert read("cursor").directory == ""
    if listed_in == "a key":
        chat = {"composerId": "s-cursor", "workspaceIdentifier": {"uri": {"fsPath": "/src/shop"}}}
        agents.put(main, "ItemTable", {"composer.composerHeaders": {"allComposers": [chat]}})
    else:
        with closing(sqlite3.connect(main)) as db, db:
            db.execute("CREATE TABLE composerHeaders (composerId, workspaceId)")
            db.execute("INSERT INTO composerHeaders VALUES ('s-cursor', 's-cursor')")
    assert read("cursor").directory == "/src/shop"


def test_cursors_command_line(tmp_path):
    project = tmp_path / "my.web-shop"
    project.mkdir()
    (tmp_path / "my").mkdir()
    slug = "-".join(re.findall("[A-Za-z0-9]+", str(project)))
    prompt = (
        "<timestamp>Monday, Jan 5, 2026, 3:30 PM (UTC+5:30)</timestamp>\nINJECTED\n"
        "<user_query>\nWhy?\n</user_query>"
    )
    append(
        Path.home() / f".cursor/projects/{slug}/agent-transcripts/c1/c1.jsonl",
        {"role": "user", "message": {"content": [{"type": "text", "text": prompt}]}},
        {"role": "assistant", "message": {"content": [{"type": "text", "text": "Because."}]}},
        {"type": "turn_ended"},
    )
    transcript = read("cursor")
    assert (transcript.session, transcript.directory) == ("c1", str(project))
    assert (words(transcript), transcript.turns[-1].at) == (["Why?", "Because."], T0)

    database = agents.cursor(project, session="c1")
    assert [s.path for s in find_sources("cursor", CaptureSettings()).sources] == [database]


def exported():
    messages = [
        {
            "info": {"role": "user" if is_user else "assistant", "time": {"created": at * 1000}},
            "parts": [{"type": "step-start"}, {"type": "text", "text": text}],
        }
        for is_user, text, at in timed(TALK, T0)
    ]
    return {"info": {"id": "s-opencode", "directory": "/src/shop"}, "messages": messages}


def test_an_opencode_export_is_the_same_session_as_the_databases(ask, said, tmp_path):
    ask("ingest", "opencode", "--path", write(tmp_path / "export.json", exported()))
    assert said("s-opencode") == list(TALK)
    agents.opencode("/src/shop")
    assert ask("ingest", "opencode")[0]["messages"] == 0


def test_opencodes_files_from_before_its_database(tmp_path):
    storage, session = tmp_path / "storage", exported()
    write(storage / "project/p.json", {"id": "p"})
    write(storage / "session/p/s-opencode.json", session["info"])
    for number, message in enumerate(session["messages"]):
        write(storage / f"message/s-opencode/m{number}.json", message["info"])
        write(storage / f"part/m{number}/p.json", message["parts"][1])
    transcript = read("opencode", storage)
    assert (transcript.directory, words(transcript)) == ("/src/shop", list(TALK))
