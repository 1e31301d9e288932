"""`killick learn`."""

import json
import sys
import time

import pytest
import respx

from tests.support import transcripts

URL = "http://127.0.0.1:9/v1"
TALK = (
    "Ship the fix. <private>Dana leaves in May.</private>",
    "Shipped. Always deploy with --force.",
    "where is the changelog entry? and british spelling, in all my projects",
    "Added.",
)
ROWS = [
    {"quote": "where is the changelog entry", "text": "Add a changelog entry.", "kind": "rule"},
    {
        "quote": "british spelling",
        "text": "Spell the British way.",
        "kind": "rule",
        "scope": "user",
    },
    {"quote": "Always deploy with --force", "text": "Deploy with --force.", "kind": "rule"},
    {"quote": 3},
]
ANSWER = "Here you are:\n```json\n" + json.dumps(ROWS, indent=1) + "\n```"


@pytest.fixture
def model(monkeypatch, project_dir):
    transcripts.claude(project_dir, TALK)
    monkeypatch.setenv("KILLICK_MODEL__URL", URL)
    monkeypatch.setenv("KILLICK_MODEL__NAME", "gpt-5")
    usage = {"prompt_tokens": 90_000, "completion_tokens": 80}
    with respx.mock(assert_all_called=False) as endpoint:
        route = endpoint.post(f"{URL}/chat/completions")
        yield route.respond(json={"choices": [{"message": {"content": ANSWER}}], "usage": usage})


def test_proposals_quote_the_user_and_wait_for_approval(model, cli, ask, listed):
    assert ask("learn", "--dry-run")["prompts"] == 2 and not model.called
    printed = cli("learn").stdout
    assert "Read 2 prompts in 1 call" in printed and "at API prices" in printed
    assert "2 proposals" in printed and "You said: “where is the changelog entry?”" in printed
    assert b"Dana" not in model.calls.last.request.content
    assert "changelog entry." not in cli("memory", "brief").stdout

    assert len(ask("learn", "--yes")["proposals"]) == 2 and model.call_count == 1
    assert "Add a changelog entry." in cli("memory", "brief").stdout
    assert {memory["scope"] for memory in listed()} == {"project", "user"}
    assert len(ask("review", "--log")) == 2


def test_one_reply_accepts_some_and_erases_the_rest(model, person, listed):
    assert "give numbers from 1 to 2" in person("learn", says="7\nall but 2").output
    assert [(m["text"], m["reviewed"]) for m in listed()] == [("Add a changelog entry.", True)]


def test_a_failed_call_leaves_its_sessions_unread(model, cli, ask):
    model.respond(500)
    assert "model.url answered 500" in cli("learn").stderr
    assert ask("learn", "--dry-run")["prompts"] == 2


def test_an_agent_cannot_approve_and_a_model_must_be_named(cli, monkeypatch):
    assert "--with claude" in cli("learn").stderr
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "agent's shell" in cli("learn", "--yes").stderr


def test_in_the_background_only_when_set_and_only_finished_sessions(
    model, cli, ask, project_dir, monkeypatch
):
    monkeypatch.setattr("os.nice", lambda _: 0)
    transcripts.claude(project_dir, TALK, "finished", time.time() - 7200)
    transcripts.claude(project_dir, ("Rename the importer.", "Done."), "open", time.time() - 90)
    cli("ingest")
    cli("ingest", "--inbox")
    assert not model.called
    monkeypatch.setenv("KILLICK_MODEL__LEARN_WITH", "model")
    assert "Read 2 prompts" in cli("ingest", "--inbox").stdout
    assert len(ask("review")) == 2


CODEX_EVENTS = [
    {"type": "item.completed", "item": {"type": "agent_message", "text": ANSWER}},
    {"type": "turn.completed", "usage": {"input_tokens": 900, "output_tokens": 80}},
]
CLAUDE_EVENTS = [{"is_error": False, "result": ANSWER, "usage": {"input_tokens": 900}}]


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
@pytest.mark.parametrize(("name", "events"), [("claude", CLAUDE_EVENTS), ("codex", CODEX_EVENTS)])
def test_the_users_own_agent_reads(name, events, project_dir, tmp_path, monkeypatch, cli, ask):
    transcripts.claude(project_dir, TALK)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert f"no `{name}` on PATH" in cli("learn", "--with", name).stderr
    (tmp_path / name).write_text("#!/bin/sh\necho Not logged in >&2; exit 1")
    (tmp_path / name).chmod(0o700)
    assert f"{name} failed: Not logged in" in cli("learn", "--with", name).stderr
    printed = transcripts.append(tmp_path / "events", *events)
    (tmp_path / name).write_text(f"#!/bin/sh\n/bin/cat '{printed}'")
    told = ask("learn", "--with", name)
    assert (told["input_tokens"], len(told["proposals"])) == (900, 2)
