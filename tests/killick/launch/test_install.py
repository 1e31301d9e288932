import json
import re
import shutil
import socket
import subprocess
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from killick.commands.install import install
from killick.launch.agents import LAUNCHERS
from killick.launch.agents.wiring import Wiring
from killick.launch.config_edits import journal, toml
from killick.launch.config_edits.formats import read_settings
from killick.shells import SHELLS
from killick_core.local.launches import Launch, find_launch

GATEWAY = "https://gateway.example"
OWN_FILES = {
    "claude": {
        ".claude/settings.json": f'{{"env":{{"ANTHROPIC_BASE_URL":"{GATEWAY}","T":"sk-secret"}}}}',
        ".claude.json": '{\n  "numStartups": 3\n}',
    },
    "codex": {
        ".codex/config.toml": '# mine\nmodel = "m"\n\n[mcp_servers.a]\ncommand = "sk-secret"\n'
    },
    "gemini": {".env": "GEMINI_API_KEY=sk-secret", ".gemini/settings.json": "// mine\n{}\n"},
    "opencode": {".config/opencode/opencode.jsonc": '{\n  "model": "anthropic/m", // mine\n}\n'},
    "aider": {".env": f"OPENAI_API_BASE={GATEWAY}/v1\nOPENAI_API_KEY=sk-secret\n"},
}


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("has_settings", [False, True])
@pytest.mark.parametrize("agent", LAUNCHERS)
def test_uninstall_leaves_the_home_as_it_was(
    cli, home, port, write_user_file, monkeypatch, agent, has_settings
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-secret")
    for name, text in OWN_FILES[agent].items() if has_settings else ():
        write_user_file(name, text)
    before = tree(Path.home())

    assert "killick daemon install" in cli("install", agent).stdout
    installed = tree(Path.home())
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    assert all(map(Wiring(home, port).leads_here, LAUNCHERS[agent].base_urls()))
    assert b"sk-secret" not in b"".join(filter(None, tree(home).values()))
    cli("install", agent)
    assert tree(Path.home()) == installed

    cli("uninstall", agent)
    assert tree(Path.home()) == before
    assert "not installed" in cli("uninstall", agent).stdout


def test_uninstall_keeps_what_claude_has_written_since(cli, port, write_user_file):
    path = write_user_file(".claude/settings.json", '{"permissions": {"allow": ["Read"]}}')
    cli("install", "claude")
    settings = json.loads(path.read_text())
    settings["permissions"]["allow"].append("Edit")
    settings["hooks"]["Stop"].append({"hooks": []})
    path.write_text(json.dumps(settings, indent=2))
    assert "keeping later edits" in cli("uninstall", "claude").stdout
    assert json.loads(path.read_text()) == {
        "permissions": {"allow": ["Read", "Edit"]},
        "hooks": {"Stop": [{"hooks": []}]},
    }


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_run_after_install_adds_no_second_hook(cli, home, port, tmp_path, agent):
    cli("install", agent)
    invocation = LAUNCHERS[agent].launch(Wiring(home, port, Launch(run="r")), [], tmp_path)
    assert "hook stop" not in " ".join(invocation.arguments)


def test_env_is_the_same_when_evaluated_twice(cli, port, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{GATEWAY}/v1")
    first = cli("env", "--json")
    variables = json.loads(first.stdout)
    assert variables["ANTHROPIC_BASE_URL"] == f"http://127.0.0.1:{port}"
    assert variables["OPENAI_BASE_URL"].startswith(f"http://127.0.0.1:{port}/p/")
    assert "nothing listens" in first.stderr
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert json.loads(cli("env", "--json").stdout) == variables


def installed(shell):
    return pytest.param(shell, marks=pytest.mark.skipif(not shutil.which(shell), reason="no shell"))


@pytest.mark.parametrize("shell", [installed(shell) for shell in ("bash", "zsh", "fish")])
def test_each_shell_reads_a_value_as_text_and_accepts_the_completion_script(cli, shell):
    value = 'it\'s "$HOME" `x` \\ (y); z\\'
    script = f"{SHELLS[shell]('VALUE', value)}\nprintenv VALUE"
    assert subprocess.check_output([shell, "-c", script], text=True) == f"{value}\n"
    subprocess.run([shell, "-n"], input=cli("completion", shell).stdout, text=True, check=True)


def test_powershell_quoting():
    assert SHELLS["powershell"]("A", "it's ’$x") == "$env:A = 'it''s ’’$x'"


def test_agents_are_completed(cli, monkeypatch):
    monkeypatch.setenv("_KILLICK_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", "killick run c")
    monkeypatch.setenv("COMP_CWORD", "2")
    assert cli().stdout.split() == ["plain,claude", "plain,codex"]


@pytest.mark.parametrize(
    ("agent", "file"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_hooks_of_the_wrong_shape_are_named_and_left_alone(cli, port, write_user_file, agent, file):
    write_user_file(file, '{"hooks": {"Stop": 3}}')
    before = tree(Path.home())
    assert "hooks.Stop should be a list" in cli("install", agent).stderr
    assert tree(Path.home()) == before


def test_a_bad_base_url_is_named_but_not_shown(cli, port, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "key@gateway.example")
    message = cli("env").stderr
    assert "OPENAI_BASE_URL is not a valid" in message and "key@" not in message


@pytest.mark.parametrize(
    "config",
    [
        'mcp_servers.a.command = "x"\napproval_policy = "never"\nsandbox_mode = "read-only"\n',
        'mcp_servers = { a = { command = "x" } }\napproval_policy = "never"',
        '[mcp_servers]\na.command = "x"\nb.command = "y"\n[tui]\nlimit = nan\n',
        '[mcp_servers.a]\nargs = [\n["x"],\n]\n[tui]\nx = """\n[y]\n"""\n[mcp_servers.b]\n',
        'mcp_servers.killick.command = "old"\napproval_policy = "never"\n',
        '[mcp_servers.killick]\ncommand = "old"\n[[skills.config]]\n"a=b" = 1\n',
        'model_provider = "own"\nmodel_providers.own.base_url = "http://127.0.0.1:9" # mine\nx = 1',
    ],
)
def test_codex_keeps_every_setting_where_it_was(cli, home, port, write_user_file, config):
    def others(settings):
        settings.pop("openai_base_url", None)
        settings.pop("model_providers", None)
        settings.setdefault("mcp_servers", {}).pop("killick", None)
        return json.dumps(settings, sort_keys=True)

    path = write_user_file(".codex/config.toml", config)
    assert cli("install", "codex").exit_code == 0
    assert read_settings(path)["mcp_servers"]["killick"]["env"] == {"KILLICK_HOME": str(home)}
    assert all(map(Wiring(home, port).leads_here, LAUNCHERS["codex"].base_urls()))
    assert others(read_settings(path)) == others(tomllib.loads(config))

    path.write_text(path.read_text() + "\n# later\n")
    assert cli("uninstall", "codex").exit_code == 0
    assert json.dumps(read_settings(path)) == json.dumps(tomllib.loads(config))
    assert path.read_text().endswith("# later\n")


def test_an_edit_that_would_change_other_settings_is_refused(
    cli, port, write_user_file, monkeypatch
):
    write_user_file(".codex/config.toml", 'model = "m"\n')
    before, edit = tree(Path.home()), toml.edit
    monkeypatch.setattr(toml, "edit", lambda *given: edit(*given).replace('"m"', '"n"'))
    assert "config.toml: cannot edit openai_base_url" in cli("install", "codex").stderr
    assert tree(Path.home()) == before


def test_a_server_that_the_user_tuned_goes_and_their_comments_stay(cli, port, write_user_file):
    path = write_user_file(".codex/config.toml", 'model = "m"\n')
    cli("install", "codex")
    tuned = '# one\n[mcp_servers.killick.tools.remember]\napproval_mode = "approve"\n# two\n'
    path.write_text(path.read_text() + tuned)
    assert cli("uninstall", "codex").exit_code == 0
    assert path.read_text() == 'model = "m"\n# one\n# two\n'


def test_hooks_that_the_user_tuned_are_still_killicks(cli, home, port, write_user_file, tmp_path):
    path = write_user_file(".claude/settings.json", "{}")
    cli("install", "claude")
    settings, mine = json.loads(path.read_text()), {"type": "command", "command": "mine"}
    for [group] in settings["hooks"].values():
        group["matcher"], group["hooks"][0]["timeout"] = "Edit", 30
    settings["hooks"]["Stop"][0]["hooks"].append(mine)
    settings["statusLine"]["padding"] = 1
    path.write_text(json.dumps(settings))
    invocation = LAUNCHERS["claude"].launch(Wiring(home, port, Launch(run="r")), [], tmp_path)
    assert "killick hook" not in " ".join(invocation.arguments)
    assert cli("uninstall", "claude").exit_code == 0
    assert read_settings(path) == {"hooks": {"Stop": [{"hooks": [mine], "matcher": "Edit"}]}}


def test_uninstall_owns_up_to_a_hook_that_it_cannot_find(cli, port, write_user_file):
    path = write_user_file(".claude/settings.json", "{}")
    cli("install", "claude")
    path.write_text(path.read_text().replace('"Stop"', '"SessionEnd"'))
    result = cli("uninstall", "claude")
    assert result.exit_code == 1 and f"still in {path}" in result.stderr
    assert "no longer uses" not in result.stdout


@pytest.mark.parametrize("value", [f"{GATEWAY}/v1", f"'{GATEWAY}'", '"${GW}/v1"', ""])
def test_two_agents_share_a_dotenv_file_and_leave_in_any_order(cli, port, write_user_file, value):
    text = f"GW={GATEWAY}\nexport OPENAI_BASE_URL={value}  # work\nKEY=1\n"
    path = write_user_file(".env", text)
    for agent in ("aider", "gemini"):
        assert cli("install", agent).exit_code == 0
    assert re.search(r'export OPENAI_BASE_URL="http://127\S+  # work\n', path.read_text())
    for agent in ("aider", "gemini"):
        cli("uninstall", agent)
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("agent", "variable"),
    [
        ("claude", "ANTHROPIC_BASE_URL"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL"),
        ("opencode", "OPENAI_BASE_URL"),
        ("aider", "OPENAI_API_BASE"),
    ],
)
def test_a_repeated_install_keeps_a_gateway_until_told_another(
    cli, home, port, monkeypatch, agent, variable
):
    def gateways(**variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            assert cli("install", agent).exit_code == 0
        names = [re.search(rf":{port}/p/(\w+)", url) for url in LAUNCHERS[agent].base_urls()]
        return [find_launch(home, name[1]).upstream for name in names if name]

    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        first = {"KILLICK_SERVER__PORT": str(other.getsockname()[1]), "OPENAI_API_KEY": "dummy"}
        gateways(**first, **{variable: GATEWAY})
    assert gateways() == gateways() == [GATEWAY]
    assert gateways(OPENAI_API_KEY="dummy", **{variable: f"{GATEWAY}/b"}) == [f"{GATEWAY}/b"]
    cli("uninstall", agent)
    assert (tree(Path.home()), gateways()) == ({}, [])


def test_a_repeated_install_that_fails_leaves_the_first(
    cli, home, port, write_user_file, monkeypatch
):
    cli("install", "claude")
    before = tree(Path.home()) | tree(home)
    with monkeypatch.context() as patch:
        patch.setenv("ANTHROPIC_BASE_URL", "nonsense")
        assert "not a valid" in cli("install", "claude").stderr
    assert tree(Path.home()) | tree(home) == before

    write_user_file(".claude.json", "{")
    before = tree(Path.home()) | tree(home)
    for command in ("install", "uninstall"):
        assert ".claude.json is not valid" in cli(command, "claude").stderr
        assert tree(Path.home()) | tree(home) == before


def test_installs_at_the_same_time_lose_no_edit(cli, port, write_user_file, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "sk-secret")
    dotenv, write_now = write_user_file(".env", "A=1\n"), journal.replace_text

    def write_slowly(path, text):
        time.sleep(0.2)
        write_now(path, text)

    monkeypatch.setattr(journal, "replace_text", write_slowly)
    with ThreadPoolExecutor() as pool:
        list(pool.map(install.callback, ["aider", "gemini"]))
    assert {"OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"} <= set(read_settings(dotenv))
    cli("uninstall", "aider")
    cli("uninstall", "gemini")
    assert dotenv.read_text() == "A=1\n"
