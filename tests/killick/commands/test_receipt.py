import json
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from killick_core.local.project import project_at
from killick_core.model.call import Ending, Incident, Speaker
from killick_core.model.conversation import Text
from receipts import wording
from receipts.entries import Event, EventKind, Figures, Source
from receipts.reading import Account
from receipts.summary import summarise
from tests.receipts.sessions import Session, words
from tests.support.files import files_holding


def receipt(cli, *arguments):
    return json.loads(cli("receipt", "--json", *arguments).stdout)


def said(result):
    return " ".join(result.stdout.split())


def test_an_empty_ledger_says_how_to_start_and_is_not_created(cli, home):
    assert "killick run claude" in cli("receipt").stdout
    assert "killick run claude" in cli("sessions").stdout
    assert receipt(cli)["requests"] == 0
    assert json.loads(cli("sessions", "--json").stdout) == []
    assert cli("statusline").stdout == "Killick: no calls yet\n"
    assert cli("hook", "stop", input="{}").stdout == ""
    assert not (home / "ledger.db").exists()


def test_the_default_is_the_latest_session_that_did_work(cli, home):
    Session(home, "old").work(1)
    Session(home, "new").work(2)
    Session(home, "title").call(speaker=Speaker.SIDE)
    assert receipt(cli)["sessions"] == ["new"]
    assert receipt(cli, "--all")["requests"] == 4


def test_sub_agents_roll_up_into_their_session(cli, home, session):
    session.work(2)
    helper = Session(home, session.name, thread="helper", model="claude-haiku-4-5")
    helper.messages[:] = Session(home, "its own task").messages
    helper.work(3)
    found = receipt(cli)
    assert (found["requests"], found["sub_agents"]) == (5, 1)
    assert found["cost_usd"] == pytest.approx(session.bill + helper.bill)


def test_a_receipt_covers_a_project_or_a_period(cli, home, project_dir):
    Session(home, "here", project=project_at(project_dir)).work(1)
    Session(home, "old", project=project_at(project_dir), at=time.time() - 9 * 86_400).work(2)
    Session(home, "there").work(4)
    assert receipt(cli, "--project")["requests"] == 3
    assert receipt(cli, "--project", "/src/shop")["requests"] == 4
    assert receipt(cli, "--since", "7d")["requests"] == 5
    assert receipt(cli, "--project", "--since", "2001-01-01")["requests"] == 3
    listed = json.loads(cli("sessions", "--json", "--since", "1w").stdout)
    assert [each["session"] for each in listed] == ["there", "here"]
    assert "No calls match" in cli("receipt", "--project", "/src/nothing").stdout


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--session", "zzz"], "no session 'zzz'"),
        (["--session", "ab"], "more than one session"),
        (["--session", "%"], "no session '%'"),
        (["--since", "lately"], "'lately' is not a time"),
        (["--json", "--markdown"], "Choose one"),
    ],
)
def test_bad_arguments_are_named(cli, home, arguments, complaint):
    for name in ("abc", "abd"):
        Session(home, name).call()
    result = cli("receipt", *arguments)
    assert result.exit_code != 0
    assert complaint in result.stderr


def test_an_id_or_its_start_finds_a_session(cli, home):
    for name in ("abc", "abcdef", "xyz-1"):
        Session(home, name).call()
    assert receipt(cli, "--session", "abc")["sessions"] == ["abc"]
    assert receipt(cli, "--session", "x")["sessions"] == ["xyz-1"]


def test_a_saving_is_printed_with_its_causes_and_sinks(cli, session):
    session.save_something()
    found, text = receipt(cli), cli("receipt").stdout
    assert f"Saved about ${found['saved_usd']:.2f}" in text
    assert "Cache rewrites" in text
    assert [(s["raw_tokens"], s["stored_tokens"]) for s in found["sinks"]] == [
        (Text(words(4000)).tokens, 0)
    ] * 5
    assert "Read src/f1.py" in text
    assert max(map(len, text.splitlines())) <= 80
    assert "| Cache rewrites | -" in cli("receipt", "--markdown").stdout


def test_the_listed_calls_add_up_to_the_receipt(cli, session):
    session.save_something()
    found = receipt(cli, "--calls")
    for figure in ("cost_usd", "direct_cost_usd", "direct_input_tokens", "output_tokens"):
        assert sum(call[figure] for call in found["calls"]) == pytest.approx(found[figure])
    assert [call["remarks"] for call in found["calls"][7:10]] == [[], ["compacted"], []]
    assert f"{found['calls'][8]['direct_input_tokens']:,}" in cli("receipt", "--calls").stdout


def test_a_label_starts_with_what_matters(cli, session):
    session.use_tool(words(900), "Bash", command="cd /src/shop && pytest -q")
    session.call()
    session.use_tool(words(800), file_path="/src/shop/cart/total.py")
    session.call()
    labels = [sink["label"] for sink in receipt(cli)["sinks"]]
    assert labels == ["Bash pytest -q", "Read cart/total.py"]


def test_nothing_saved_says_so_plainly(cli, session):
    session.work(3)
    text = cli("receipt").stdout
    assert "Nothing saved, and nothing claimed." in text
    assert "Direct" not in text
    assert "Lifetime" in text


def test_a_loss_prints_as_a_loss(cli, session):
    session.inject(words(4000), items=("m1", "m2"))
    session.call()
    assert "A loss: about $0.03" in cli("receipt").stdout
    assert "2 memories recalled" in cli("receipt").stdout
    assert "lost ~$0.03" in cli("statusline").stdout


def test_an_unknown_model_gets_a_percentage_and_no_dollars(cli, home):
    Session(home, model="claude-opus-5-99").save_something()
    found, text = receipt(cli), said(cli("receipt"))
    assert found["cost_usd"] is found["direct_cost_usd"] is None
    assert found["saved_percent"] > 10
    assert "$" not in text
    assert "claude-opus-5-99 has no known price" in text


def test_only_a_subscription_gets_a_forecast_and_it_gets_no_dollars(cli, home, monkeypatch):
    monkeypatch.setenv("KILLICK_RECEIPTS__ALLOWANCE_TOKENS", "5000000")
    for name in ("key", "plan"):
        session = Session(home, name, subscription=name == "plan")
        session.save_something()
        assert receipt(cli)["forecast"] is None
        session.wait(3600 - 210)
        session.work(1)
    assert receipt(cli, "--session", "key")["forecast"] is None
    found = receipt(cli)
    assert found["forecast"]["hours_left"] == round(5_000_000 / found["input_tokens"] - 1, 1)
    assert found["forecast"]["direct_hours_left"] < found["forecast"]["hours_left"]
    assert "Forecast (an estimate)" in cli("receipt").stdout
    assert "$" not in cli("receipt").stdout.partition("Lifetime")[0]


def test_hygiene_counts_each_lapse_once(cli, session, ledger):
    for content in (words(300), words(300), words(300), words(301)):
        session.use_tool(content, file_path="cart.py")
        session.call()
    session.call(repeated=True)
    ledger.note(Event(EventKind.REREAD, Source.HOOK, session.name, file="cart.py"))  # seen by both
    ledger.note(Event(EventKind.REDIRECT, Source.HOOK, session.name, file="big.log"))
    for command in ("make", "make", "make test", "make"):
        session.use_tool("no rule", "Bash", is_error=True, command=command)
        session.call()
    session.wait(400)
    session.work(1, size=5000)
    hygiene = receipt(cli)["hygiene"]
    assert hygiene.pop("cold_tokens") > 3000
    assert hygiene == {
        "unchanged_rereads": 2,
        "most_reread": [{"label": "cart.py", "count": 2}],
        "oversized_reads": 1,
        "redirected_reads": 1,
        "repeated_failures": 2,
        "most_failed": [{"label": "Bash make", "count": 2}],
        "cold_gaps": 1,
    }


def test_integrity_shows_what_went_wrong(cli, session):
    session.work(1, incidents=(Incident("fail-open", "disk full"), Incident("repair", "too long")))
    session.work(1, usage=None)
    session.work(1, usage=None, ending=Ending.CANCELLED)
    text = said(cli("receipt"))
    for remark in ("1 call failed open", "1 call repaired", "not in the totals", "disk full"):
        assert remark in text


def test_labels_stay_text_and_hold_no_secrets(cli, home, session):
    key = "sk-ant-api03-" + "a1B2c3D4" * 8
    session.use_tool(words(9000), "Bash", command=f"\x1b[2J <b>|*x* KEY={key}")
    session.call()
    session.save_something()
    assert "\x1b" not in cli("receipt").stdout
    assert "[2J" not in cli("receipt", "--json").stdout
    assert r"\<b\>\|\*x\*" in cli("receipt", "--markdown").stdout
    assert not files_holding(home, "a1B2c3D4")


def test_a_private_session_leaves_figures_and_no_names(cli, home):
    Session(home, private=True).save_something()
    assert receipt(cli)["saved_usd"] > 0
    assert not files_holding(home, "src/f1.py")


@pytest.mark.parametrize(
    ("event", "speaks"),
    [
        ({"hook_event_name": "Stop", "session_id": "s-1"}, True),  # Claude Code
        ({"hook_event_name": "Stop", "session_id": "s-1", "turn_id": "t"}, True),  # Codex
        ({"hookEventName": "Stop", "sessionId": "s-1"}, True),  # VS Code
        ({"hook_event_name": "stop", "conversation_id": "s-1", "status": "completed"}, False),
        ({"hook_event_name": "Stop", "session_id": "s-1", "cursor_version": "3"}, False),
        ({"hook_event_name": "AfterAgent", "session_id": "s-1"}, False),  # Gemini
        ({"hook_event_name": "Stop", "session_id": "went direct"}, False),
    ],
)
def test_the_stop_hook_speaks_only_where_it_is_safe(cli, session, event, speaks):
    session.save_something()
    result = cli("hook", "stop", input=json.dumps(event))
    assert result.exit_code == 0
    if speaks:
        assert json.loads(result.stdout)["systemMessage"].startswith("Killick: Saved about $")
    else:
        assert result.stdout == ""


def test_the_stop_hook_can_be_turned_off(cli, session, monkeypatch):
    session.save_something()
    monkeypatch.setenv("KILLICK_RECEIPTS__ON_STOP", "false")
    assert cli("hook", "stop", input='{"session_id": "s-1"}').stdout == ""


def test_a_damaged_ledger_stops_no_agent(cli, home):
    home.mkdir()
    (home / "ledger.db").write_text("not a database" * 100)
    assert cli("hook", "stop", input='{"session_id": "s-1"}').exit_code == 0
    assert cli("statusline").stdout.startswith("Killick: cannot read the ledger")
    assert "ledger.db" in cli("receipt").stderr


@pytest.mark.parametrize("given", ['{"session_id": "s-1"}', "", "[1", "7", '{"cwd": "/src/shop"}'])
def test_the_status_line_is_one_line(cli, session, given):
    session.save_something()
    [line] = cli("statusline", input=given).stdout.splitlines()
    assert line.startswith("Killick: saved ~$")


def test_a_listed_id_names_one_session_even_if_its_like_is_not_listed(cli, home):
    for session in ("0199aaaa-1111-2222", "0199aaaa-3333-4444", "session-2316ab88"):
        Session(home, session).work(1)
    rows = cli("sessions", "--limit", "2").stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows] == ["session-2316ab88", "0199aaaa-3333"]


def test_the_status_line_survives_any_depth_of_input(cli):
    assert cli("statusline", input="[" * 200_000).stdout == "Killick: no calls yet\n"


def test_the_status_line_and_hook_import_nothing_heavy():
    heavy = {
        "receipts.prices",
        "killick_core.model.conversation",
        "pydantic",
        "rich",
        "numpy",
        "aiohttp",
    }
    code = f"import sys, killick.commands.statusline; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_figures_are_worded_without_hiding_small_ones():
    counts = (999, 12_345, -200, 999_960, 1_234_567)
    assert list(map(wording.tokens, counts)) == ["999", "12.3k", "-200", "1.0M", "1.2M"]
    amounts = (0, -0.0012, 0.00001, 1234.5)
    assert list(map(wording.dollars, amounts)) == ["$0.00", "-$0.0012", "<$0.0001", "$1,234.50"]
    assert list(map(wording.percent, (0, 0.01, -3.14, 41.6))) == ["0%", "0.01%", "-3.1%", "42%"]


@pytest.mark.parametrize(
    ("output", "is_error"),
    [
        ("Exit code 2\nno rule", True),
        ("Process exited with code 2\nOutput:\nno rule", False),
        ("Output: no rule\nExit Code: 2", False),
    ],
)
def test_four_failures_are_three_repeats_in_every_format(cli, session, output, is_error):
    for _ in range(4):
        session.use_tool(output, "Bash", is_error=is_error, command="make")
        session.call()
    assert receipt(cli)["hygiene"]["repeated_failures"] == 3


@pytest.mark.parametrize(
    ("usd", "share", "line"),
    [
        (0.46, 18, "Killick: Saved about $0.46 (18%) in this session."),
        (-0.2, -3, "Killick: Lost about $0.20 (3.0%) in this session."),
        (None, 18, "Killick: Saved about 18% of your usage in this session."),
        (None, -3, "Killick: Added about 3.0% to your usage in this session."),
        (None, 0.6, ""),
        (-0.0021, -4, ""),
        (0, 0, ""),
    ],
)
def test_a_turn_ends_with_money_or_with_silence(usd, share, line):
    summary = summarise(Account(Figures(), {}))
    changes = {"saved_usd": usd, "saved_percent": share, "subscription": usd is None}
    assert wording.stop_message(replace(summary, avoided_tokens=910_500, **changes)) == line
