import json
import shutil
import subprocess
from pathlib import Path

import pytest

from cli.agents import AGENTS
from cli.agents.wiring import Wiring
from cli.env import SHELLS
from killick.launches import Launch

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
@pytest.mark.parametrize("agent", AGENTS)
def test_uninstall_leaves_the_home_as_it_was(
    cli, home, port, write, monkeypatch, agent, has_settings
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-secret")
    for name, text in OWN_FILES[agent].items() if has_settings else ():
        write(name, text)
    before = tree(Path.home())

    assert "killick daemon install" in cli("install", agent).stdout
    installed = tree(Path.home())
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    assert all(map(Wiring(home, port).leads_here, AGENTS[agent].base_urls()))
    assert b"sk-secret" not in b"".join(filter(None, tree(home).values()))
    cli("install", agent)
    assert tree(Path.home()) == installed

    cli("uninstall", agent)
    assert tree(Path.home()) == before
    assert "not installed" in cli("uninstall", agent).stdout


def test_uninstall_keeps_what_claude_has_written_since(cli, port, write):
    path = write(".claude/settings.json", '{"permissions": {"allow": ["Read"]}}')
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
    invocation = AGENTS[agent].launch(Wiring(home, port, Launch(run="r")), [], tmp_path)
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
def test_hooks_of_the_wrong_shape_are_named_and_left_alone(cli, port, write, agent, file):
    write(file, '{"hooks": {"Stop": 3}}')
    before = tree(Path.home())
    assert "hooks.Stop should be a list" in cli("install", agent).stderr
    assert tree(Path.home()) == before


def test_a_bad_base_url_is_named_but_not_shown(cli, port, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "key@gateway.example")
    message = cli("env").stderr
    assert "OPENAI_BASE_URL is not a valid" in message and "key@" not in message
