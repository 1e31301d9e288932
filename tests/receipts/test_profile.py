import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from killick_core.model.tokens import count_tokens
from tests.support.agent import source

START = datetime(2026, 11, 2, 9, tzinfo=UTC)


def claude_transcript(name, rounds, start=START):
    """A session that reads a long file for each prompt, with its usage as a warm cache gives it."""
    records, sent, size = [], 0, 12_000

    def add(role, content, **message):
        nonlocal sent, size
        if role == "assistant":
            usage = {"cache_read_input_tokens": sent, "cache_creation_input_tokens": size - sent}
            message = {"id": f"m{len(records)}", "model": "claude-opus-5"}
            message["usage"], sent = usage | {"input_tokens": 0, "output_tokens": 40}, size
        size += count_tokens(content if isinstance(content, str) else content[0].get("content", ""))
        at = start + timedelta(seconds=10 * len(records))
        record = {"type": role, "uuid": f"u{len(records)}", "sessionId": name, "cwd": "/src/shop"}
        message |= {"role": role, "content": content}
        records.append(record | {"timestamp": at.isoformat(), "message": message})

    for n in range(rounds):
        call = {
            "type": "tool_use",
            "id": f"t{n}",
            "name": "Read",
            "input": {"file_path": f"m{n}.py"},
        }
        add("user", f"Look through m{n}.py.")
        add("assistant", [call])
        add(
            "user",
            [{"type": "tool_result", "tool_use_id": f"t{n}", "content": source(f"m{n}", 300)}],
        )
        add("assistant", [{"type": "text", "text": "It is fine."}])
    path = Path.home() / ".claude" / "projects" / "-src-shop" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path, [r["message"]["usage"] for r in records if r["type"] == "assistant"]


def test_a_long_session_would_have_saved_and_a_short_one_would_not(cli, home):
    _, usages = claude_transcript("long", 40)
    claude_transcript("short", 2, START + timedelta(days=1))
    long, short = json.loads(cli("profile", "--json").stdout)["sessions"]
    paid = (
        0.5 * u["cache_read_input_tokens"] + 6.25 * u["cache_creation_input_tokens"] + 1000
        for u in usages
    )
    assert (long["session"], long["requests"]) == ("long", 80)
    assert long["cost_usd"] == pytest.approx(sum(paid) / 1e6)
    assert 10 < long["observed"]["saved_percent"] < 90
    assert short["observed"] == {"avoided_tokens": 0, "saved_percent": 0, "saved_usd": 0}
    assert not home.exists()


def test_standing_context_is_priced_and_the_brief_previewed(cli):
    path, _ = claude_transcript("only", 2)
    reply = "The module is sound, but its retry loop still has no upper limit."
    path.write_text(path.read_text().replace("It is fine.", reply))
    found = json.loads(cli("profile", "--json").stdout)
    written_once_and_read_thrice = 12_000 * (6.25 + 3 * 0.5) / 1e6
    assert found["standing"]["usd"] == pytest.approx(written_once_and_read_thrice, rel=0.01)
    assert reply in found["brief"][0]
    assert "a new session in shop would be told" in cli("profile").stdout


def test_the_latest_transcripts_are_chosen_and_the_rest_are_mentioned(cli):
    old, _ = claude_transcript("old", 1)
    os.utime(old, (0, 0))
    claude_transcript("new", 2, START + timedelta(days=1))
    text = cli("profile", "--limit", 1).stdout
    assert "1 session · 4 calls" in text
    assert "would have saved nothing" in text
    assert "1 older transcript left out" in text
    assert json.loads(cli("profile", "--since", "1d", "--json").stdout)["requests"] == 4


def test_calls_repeated_in_a_second_file_count_once(cli):
    claude_transcript("first", 2)
    claude_transcript("resumed", 3)
    assert json.loads(cli("profile", "--json").stdout)["requests"] == 6


def test_an_unreadable_transcript_is_named_and_the_rest_are_replayed(cli):
    path, _ = claude_transcript("good", 1)
    path.with_name("bad.jsonl").write_text("{oops\n")
    result = cli("profile")
    assert "1 session" in result.stdout
    assert "bad.jsonl" in result.stderr
    assert cli("profile", "claude", "--path", path.with_name("bad.jsonl")).exit_code == 1


def test_with_no_transcripts_it_says_where_it_looked(cli):
    assert ".codex" in cli("profile").stdout
