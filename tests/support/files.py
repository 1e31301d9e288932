"""Writing to the throwaway homes and project, and searching what is there."""

import subprocess
from contextlib import suppress
from pathlib import Path

import pytest


def files_holding(folder, *words, among="*"):
    """The names of the files that hold any of the words, in any case."""
    names = []
    # The garbage collector may close a database at any moment, which moves its -wal file into it.
    # So a file may vanish, and the -wal file is read first.
    for path in sorted(folder.rglob(among), reverse=True):
        with suppress(FileNotFoundError):
            content = path.read_bytes().lower() if path.is_file() else b""
            if any(word.lower().encode() in content for word in words):
                names.append(path.name)
    return names


@pytest.fixture
def configure(home):
    def write(text):
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text(text)

    return write


@pytest.fixture
def write_user_file():
    """Writes a file under the throwaway HOME, or anywhere given a full path."""

    def write_user_file(name, text):
        path = Path.home() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write_user_file


@pytest.fixture
def write(project_dir):
    def write(path, content):
        file = project_dir / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return write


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
