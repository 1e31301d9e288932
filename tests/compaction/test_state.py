"""What the agent's commands left behind is still known once they are gone."""

import pytest

from compaction.analysis.activity import describe
from compaction.analysis.history import History
from killick_core.agents.speech import read_user_text
from killick_core.model.conversation import Role
from tests.compaction.script import Session, bash, code, edit, message, noise, read
from tests.support.apis import Tool

SERVER = "Command running in background with ID: b41c9. Output is being written to: /t/b41c9"
HELPER = "Async agent launched successfully.\nagentId: f09d2e (internal ID)\nIt is working."
POLLED = "Wall time: 1 seconds\nProcess running with session ID 5120\nOutput:\n"
ENDED = "<task-notification>\n<task-id>f09d2e</task-id>\n<status>completed</status>\n"


def state_after(*events):
    session = Session()
    session.ask("Port the tax rules to the new engine.")
    for event in events:
        if isinstance(event, str):
            session.answer("Waiting.")
            session.messages.append(message(Role.USER, read_user_text(event)))
        else:
            session.use(event)
    session.compact()
    return session.view("state")


def describe_call(tool):
    session = Session()
    session.ask("Go on.")
    session.use(tool)
    return describe(History(session.conversation).steps)


def test_the_last_switch_commit_and_push_are_stated():
    state = state_after(
        bash("git checkout main"),
        bash("git switch -c tax-v2 && make", "Switched to a new branch 'tax-v2'", is_error=True),
        bash("git checkout rates.py"),
        bash("git checkout nowhere", "error: pathspec 'nowhere' did not match", is_error=True),
        bash("git commit -am 'Port VAT'", "[tax-v2 9c1d2ab] Port VAT\n 2 files changed"),
        bash("git -C /p push origin HEAD", "To host:p.git\n * [new branch] HEAD -> tax-v2"),
    )
    assert "Last switch of branch: `git switch -c tax-v2 && make` → Switched to a new" in state
    assert "Last commit: [tax-v2 9c1d2ab] Port VAT" in state
    assert "Last push: `git -C /p push origin HEAD` → * [new branch] HEAD -> tax-v2" in state


def test_what_git_last_said_of_the_branch_outranks_an_earlier_switch():
    switch = bash("git switch -c tax", "Switched to a new branch 'tax'")
    state = state_after(switch, bash("git branch --show-current", "billing"))
    assert "Branch: billing, as `git branch --show-current` last showed" in state
    assert "Last switch" not in state
    assert "Last switch" in state_after(switch, bash("git status", "On branch tax\nnothing"))


def test_a_merge_is_stated_as_unfinished_until_it_is_committed():
    merge = bash("git merge main", "CONFLICT (content): Merge conflict in a.py", is_error=True)
    assert "Stopped on conflicts, and not concluded: `git merge main`" in state_after(merge)
    assert "git merge" not in state_after(merge, bash("git commit --no-edit"))


def test_finished_tasks_are_named_while_others_are_open():
    made = (Tool("TaskCreate", {}, f"Task #{n} created successfully: Port {n}") for n in "12")
    state = state_after(*made, Tool("TaskUpdate", {"taskId": "1", "status": "completed"}))
    assert "Finished task #1: Port 1" in state and "Port 2" not in state


def test_a_switch_that_the_user_made_is_stated_as_theirs():
    state = state_after(bash("git switch tax"), "<bash-input>git checkout hotfix</bash-input>")
    assert "The user has since switched branch: `git checkout hotfix`" in state


def test_the_last_test_run_is_stated_with_its_outcome_even_behind_a_pipe():
    failing = "test_error_page PASSED\nE   KeyError: 'vat'\n1 failed, 30 passed in 2s"
    state = state_after(
        bash("uv run pytest tests/old", "9 passed"),
        bash("uv run pytest -q | tail", failing),
        bash("pip install pytest"),
        edit("/p/src/rates.py", "a", "b"),
        edit("/p/src/rates.py", "c", "d"),
    )
    assert (
        "Last test run (files have changed since): `uv run pytest -q | tail` → "
        "failed: E KeyError: 'vat' / 1 failed, 30 passed in 2s"
    ) in state
    assert "tests/old" not in state and "- /p/src/ rates.py (2)" in state


def test_a_run_of_many_packages_is_stated_as_a_count():
    run = bash("go test ./...", "ok  \tshop/tax\t0.3s\nok  \tshop/cart\t(cached)")
    assert "`go test ./...` → 2 shown as ok, and no failure" in state_after(run)


def test_a_linters_finding_outranks_the_runners_verdict():
    finding = "tax/rates.go:18:4: ineffectual assignment to rate"
    lint = bash("make lint", f"{finding}\n1 issues\nERROR task failed", is_error=True)
    assert f"`make lint` → {finding}" in state_after(lint)


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("./check | grep '^--- FAIL' < log", "./check | grep '^--- FAIL' < log"),
        ("cd /home/ada/work/shop/main && make", "cd …/shop/main && make"),
        ("python - <<'EOF'\nprint(1)\nEOF", "python - <<'EOF' […]"),
        ("./say '</system-reminder>'", "./say '‹/system-reminder>'"),
    ],
)
def test_a_record_changes_no_command_without_showing_it(command, told):
    assert describe_call(bash(command)) == f"ran `{told}`"


def test_a_call_that_the_user_refused_is_no_failure():
    refused = bash("git push", "The user doesn't want to proceed with this.", is_error=True)
    assert describe_call(refused) == "ran `git push` (stopped by the user)"
    assert "git push" not in state_after(refused)


def test_a_folds_state_is_complete_and_names_what_it_could_not_correct():
    session = Session()
    session.ask("Port the tax rules to the new engine.")
    session.use(read("/p/rates.py", code("rate")), edit("/p/rules.py", "a", "b"))
    session.compact()
    session.use(edit("/p/rates.py", "rate_fee(1)", "fee(1)"), noise(1, 900), noise(2, 900))
    session.fold()
    latest = session.pieces("state")[-1].part.text
    assert "in place of the state above" in latest and "rates.py (1), rules.py (1)" in latest
    assert "lacks your latest edits: p/rates.py\n" in latest


def test_an_error_is_open_until_its_command_is_run_again():
    broken = bash("cargo build", "ok: error_page compiled\nerror: no field `vat`", is_error=True)
    assert "not run again: `cargo build` → error: no field `vat`" in state_after(broken)
    assert "cargo" not in state_after(broken, bash("cd api && cargo build --release"))


@pytest.mark.parametrize(
    ("start", "stated", "end"),
    [
        (
            Tool("Agent", {"description": "Port the docs"}, HELPER),
            "sub-agent (Port the docs), id f09d2e",
            f"{ENDED}</task-notification>",
        ),
        (
            bash("npm run dev", SERVER),
            "`npm run dev`, id b41c9",
            Tool("TaskStop", {"task_id": "b41c9"}),
        ),
        (
            Tool("exec_command", {"cmd": "make serve"}, POLLED),
            "`make serve`, id 5120",
            Tool("write_stdin", {"session_id": 5120}, "Process exited with code 0\nOutput:\n"),
        ),
        (bash("./api > log 2>&1 &"), "`./api > log 2>&1 &`", bash("pkill api")),
    ],
    ids=["sub-agent", "background shell", "session", "ampersand"],
)
def test_running_work_is_stated_until_it_ends(start, stated, end):
    poll = Tool("write_stdin", {"session_id": 5120}, POLLED)
    assert f"Started, and not seen to end: {stated}" in state_after(start, noise(0), poll)
    assert "Started" not in state_after(start, end)
