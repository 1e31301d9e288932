"""Fixtures that run the real command line."""

import json
import subprocess
import sys

import pytest


@pytest.fixture
def cli(project_dir):
    """Runs the real command line in this process: `cli("memory", "list", "--json").stdout`."""
    from click.testing import CliRunner

    from killick.main import killick

    def run(*arguments, input=None):
        return CliRunner().invoke(killick, list(map(str, arguments)), input, catch_exceptions=False)

    return run


@pytest.fixture
def cli_process(project_dir):
    """The same in a process of its own, which is slower."""

    def run(*arguments, input=""):
        command = [sys.executable, "-m", "killick", *map(str, arguments)]
        return subprocess.run(command, input=input, capture_output=True, text=True, timeout=120)

    return run


@pytest.fixture
def ask(cli):
    """The JSON that a command prints."""

    def run(*arguments):
        result = cli(*arguments, "--json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


@pytest.fixture
def said(ask):
    return lambda session: [message["text"] for message in ask("show", session)["messages"]]


@pytest.fixture
def remember(cli):
    """Adds a memory, by default a decision, and returns its id."""

    def remember(text, *options):
        added = cli("memory", "add", text, "--json", *(options or ("--kind", "decision")))
        return json.loads(added.stdout)["id"]

    return remember


@pytest.fixture
def person(cli, monkeypatch):
    """Runs a command as someone at a terminal, who says yes."""

    def run(*arguments, says="y"):
        with monkeypatch.context() as patch:
            patch.setattr("killick.approval.a_person_is_here", lambda: True)
            return cli(*arguments, input=f"{says}\n")

    return run


@pytest.fixture
def hook(cli, project_dir):
    """Runs a hook command on an event in Claude Code's shape, and returns its answer."""

    def run(tool, given, event="PreToolUse", **fields):
        base = {"session_id": "s1", "cwd": str(project_dir), "hook_event_name": event}
        payload = base | {"tool_name": tool, "tool_input": given} | fields
        name = "pre-tool-use" if event in ("PreToolUse", "BeforeTool") else "post-tool-use"
        done = cli("hook", name, input=json.dumps(payload))
        assert done.exit_code == 0
        assert '"allow"' not in done.stdout and '"approve"' not in done.stdout
        return json.loads(done.stdout or "{}")

    return run


@pytest.fixture
def briefing(hook, project_dir):
    """What the hook says before an edit."""

    def briefing(path, **fields):
        edit = {"file_path": str(project_dir / path), "old_string": "a", "new_string": "b"}
        return (
            hook("Edit", edit, **fields).get("hookSpecificOutput", {}).get("additionalContext", "")
        )

    return briefing


@pytest.fixture
def listed(cli):
    """The rows of `killick memory list --json`."""
    return lambda *options: json.loads(cli("memory", "list", "--json", *options).stdout)


@pytest.fixture
def load(cli, tmp_path):
    """Imports rows through the command line."""

    def run(*rows):
        path = tmp_path / "rows.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)))
        result = cli("memory", "import", path)
        assert result.exit_code == 0, result.output

    return run


@pytest.fixture
def found(cli):
    """The ids that `killick memory search` finds."""

    def run(query):
        return [hit["id"] for hit in json.loads(cli("memory", "search", "--json", query).stdout)]

    return run
