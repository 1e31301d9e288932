"""`killick doctor --live`, with a stand-in for the agent. `benchmarks/agents` has the real ones."""

import json
import sys
from dataclasses import replace

import pytest

from killick.doctor.live import findings_of
from killick.doctor.trial import NOTES, RULE, SIGN_OFF, Trial
from killick.launch.agents import WORKERS
from killick.launch.agents.headless import Work
from killick_core.errors import KillickError
from killick_core.model.call import EDIT_STOPPED, SIGNATURE_REFUSED
from receipts.entries import Figures
from receipts.reading import Line
from tests.support.apis import RejectedError, Tool

STAND_IN = """
import json, os, sys, urllib.request

if "--version" in sys.argv:
    sys.exit(print("9.8.7 (for dana@example.com)"))
messages = [{"role": "user", "content": sys.stdin.read()}]
while messages[-1]["content"]:
    body = {"model": "acme-claude-opus-5", "tools": [{"name": "Read"}], "messages": messages}
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    reply = json.load(urllib.request.urlopen(url, json.dumps(body).encode()))
    print(json.dumps({"type": "assistant", "message": reply}))
    results = [
        dict(type="tool_result", tool_use_id=b["id"], content=open(b["input"]["file_path"]).read())
        for b in reply["content"] if b["type"] == "tool_use"
    ]
    messages += [{"role": "assistant", "content": reply["content"]}]
    messages += [{"role": "user", "content": results}]
print(json.dumps({"type": "result", "is_error": False, "result": reply["content"][-1]["text"]}))
"""

needs_scripts = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script")


@pytest.fixture(autouse=True)
def claude(tmp_path, monkeypatch):
    """The only program on PATH."""
    (folder := tmp_path / "bin").mkdir()
    (folder / "claude").write_text(f"#!{sys.executable} -IS{STAND_IN}")
    (folder / "claude").chmod(0o700)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("CLAUDECODE", raising=False)


@needs_scripts
def test_a_whole_trial_reports_nothing_private_and_leaves_nothing(
    proxy, provider, cli, ask, monkeypatch, tmp_path
):
    monkeypatch.setenv("KILLICK_SERVER__PORT", str(proxy.port))
    monkeypatch.setenv("KILLICK_UPSTREAMS__ANTHROPIC", provider.url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    cli("memory", "add", "--user", "Always write British English.")
    memories = ask("memory", "list")
    for name in NOTES:
        provider.will_reply("", [Tool("Read", {"file_path": f"{name}.txt"})])
    provider.will_reply(f"Done. {SIGN_OFF}")
    reply, refused = provider._reply, []

    def refuse_thinking_once(api, seen, body):
        if "Next: maple" in seen.text and not refused:
            refused.append(seen)
            raise RejectedError("Invalid `signature` in `thinking` block of Dana's request.")
        reply(api, seen, body)

    monkeypatch.setattr(provider, "_reply", refuse_thinking_once)

    result = cli("doctor", "--live", "--yes", "--json")

    statuses = {finding["check"]: finding["status"] for finding in json.loads(result.stdout)}
    expected = dict.fromkeys(("setup", "job", "compaction", "rule", "cost"), "ok")
    assert statuses == expected | {"thinking": "failure", "cache": "warning"}, result.output
    assert result.exit_code == 1 and "claude 9.8.7, claude-opus-5" in result.stdout
    assert not any(word in result.output.lower() for word in ("acme", "dana", str(tmp_path)))
    assert RULE in provider.last.text
    assert provider.last.text.count("room holds") < sum(NOTES.values())
    assert (ask("memory", "list"), ask("sessions")) == (memories, [])


@needs_scripts
def test_nothing_runs_without_the_users_consent(cli, monkeypatch):
    monkeypatch.setattr("killick.doctor.trial.run_trial", None)

    assert "add --yes" in cli("doctor", "--live").stderr
    assert "no codex on your PATH" in cli("doctor", "--live", "--with", "codex").stderr
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "run it themselves" in cli("doctor", "--live", "--yes").stderr


def gemini_run(status="success", total=125):
    said = [{"type": "message", "role": "assistant", "content": text} for text in ("Do", "ne.")]
    stats = {"total_tokens": total, "input_tokens": 100, "output_tokens": 20}
    return [said[0], {"type": "tool_result"}, *said, {"status": status, "stats": stats}]


def opencode_run(reasoning):
    said = [{"type": "text", "part": {"text": text}} for text in ("Reading.", "Done.")]
    return [*said, {"type": "step_finish", "part": {"tokens": {"reasoning": reasoning}}}]


@pytest.mark.parametrize(
    ("agent", "events", "thought"),
    [
        ("gemini", gemini_run(), True),
        ("gemini", gemini_run(total=120), False),
        ("opencode", opencode_run(5), True),
        ("opencode", opencode_run(0), False),
        ("opencode", [{"type": "reasoning"}, *opencode_run(0)], True),
    ],
)
def test_an_agents_report_gives_its_last_reply_and_whether_it_thought(agent, events, thought):
    assert WORKERS[agent].work_in(events) == Work("Done.", thought)


@pytest.mark.parametrize(
    ("agent", "events"),
    [("gemini", gemini_run("error")), ("opencode", [{"type": "error", "error": "No key"}])],
)
def test_an_agent_that_reports_an_error_has_not_finished(agent, events):
    with pytest.raises(KillickError, match=f"{agent} failed"):
        WORKERS[agent].work_in(events)


def calls(*cached, compacts_at=2):
    figures = (
        Figures(requests=1, fresh=1000 - read, cache_read=read, compactions=at == compacts_at)
        for at, read in enumerate(cached)
    )
    return [Line(0, "s", "claude-opus-5", each, 1000, None) for each in figures]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, {}),
        ({"calls": calls(0, 990, 500, 500, 500)}, {"cache": "failure"}),
        ({"calls": calls(0, 990, 500)}, {"cache": "warning"}),
        ({"calls": calls(0, 990, compacts_at=None)}, {"compaction": "failure"}),
        ({"incidents": [f"repair: {EDIT_STOPPED}: compaction"]}, {"compaction": "failure"}),
        ({"incidents": [f"repair: {SIGNATURE_REFUSED}"]}, {"thinking": "failure"}),
        ({"incidents": ["fail-open: "]}, {"job": "warning"}),
        ({"work": Work("Done.", thought=False)}, {"thinking": "warning", "rule": "failure"}),
        ({"work": None, "calls": []}, {"job": "failure"}),
    ],
)
def test_each_fault_fails_its_own_check(changes, expected):
    passing = Trial("claude", "1.0.0", Work(SIGN_OFF, True), "", calls(0, 990, 500, 0, 990), [])

    findings = findings_of(replace(passing, **changes))

    assert {each.check: each.status for each in findings if each.status != "ok"} == expected
