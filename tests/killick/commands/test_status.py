import json

import pytest
from click.shell_completion import ShellComplete

from killick.main import killick
from tests.receipts.sessions import Session


@pytest.fixture(autouse=True)
def only_claude(port, project_dir, tmp_path, monkeypatch):
    (tools := tmp_path / "tools").mkdir()
    (tools / "claude").touch(0o700)
    monkeypatch.setenv("PATH", str(tools))


def next_command(cli):
    return json.loads(cli("status", "--json").stdout)["next_step"]["command"]


def test_a_new_user_is_told_how_to_start_and_not_warned(cli, home):
    assert "not running, which is fine" in cli("status").stdout
    assert next_command(cli) == "killick run claude"
    findings = json.loads(cli("doctor", "--json").stdout)
    assert [each["status"] for each in findings if each["check"] == "proxy"] == ["ok"]
    assert not home.exists()


def test_a_used_home_shows_its_saving_and_memories(cli, home):
    Session(home).save_something()
    assert next_command(cli) == "killick onboard"
    cli("memory", "add", "Staging listens on port 9000")
    shown = cli("status").stdout
    assert "Last 7 days  saved about $" in shown
    assert "Remembered   Staging listens on port 9000" in shown


def test_an_agent_that_cannot_reach_a_model_comes_first(cli):
    cli("install", "claude")
    shown = cli("status").stdout
    assert "claude cannot reach a model" in shown
    assert "killick daemon install" in shown.partition("Next")[2]


def test_help_leads_with_a_handful_and_every_command_completes(cli):
    assert "  status " in cli("--help").stdout
    assert "git-hooks" not in cli("--help").stdout
    assert "git-hooks" in cli("--help-all").stdout
    shell = ShellComplete(killick, {}, "killick", "")
    assert [item.value for item in shell.get_completions([], "git")] == ["git-hooks"]


def test_a_proxy_of_another_build_is_the_next_step(cli, proxy, monkeypatch):
    monkeypatch.setenv("KILLICK_SERVER__PORT", str(proxy.port))
    monkeypatch.setattr("killick_core.build.build", lambda: "9.0.0+new")
    assert "Mend the proxy." in cli("status").stdout
