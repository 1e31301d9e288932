"""Fixtures for a repository, its hooks and its approvals."""

import json
import subprocess

import pytest


class Repo:
    """A real git repository, which is also the project and the working directory."""

    def __init__(self, root):
        self.root = root
        self._changes = 0
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.com")

    def git(self, *arguments, cwd=None):
        command = ["git", *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd or self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, message, *paths):
        """Change each of `paths`, commit everything, and return the short hash."""
        for path in paths:
            self._changes += 1
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(f"value = {self._changes}\n")
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")[:8]


@pytest.fixture
def repo(project_dir):
    return Repo(project_dir)


@pytest.fixture
def write(project_dir):
    def write(path, content):
        file = project_dir / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return write


@pytest.fixture
def remember(cli):
    """Adds a memory, by default a decision, and returns its id."""

    def remember(text, *options):
        added = cli("memory", "add", text, "--json", *(options or ("--kind", "decision")))
        return json.loads(added.stdout)["id"]

    return remember


@pytest.fixture
def tie(home, project_dir):
    """Links a memory to a file, as an earlier session's edit would have."""
    from memory.knowledge.links import Links
    from memory.knowledge.store import KnowledgeStore

    links = Links(KnowledgeStore(home), str(project_dir))
    times = iter(range(1_790_000_000, 1_800_000_000))
    return lambda memory, path: links.add_edit(path, [memory], "earlier", next(times))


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
def person(cli, monkeypatch):
    """Runs a command as someone at a terminal, who says yes."""

    def run(*arguments, says="y"):
        with monkeypatch.context() as patch:
            patch.setattr("killick.approval._a_person_is_here", lambda: True)
            return cli(*arguments, input=f"{says}\n")

    return run
