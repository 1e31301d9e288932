import subprocess
from pathlib import Path

import pytest

from killick_core.local.project import project_at
from killick_core.model.tokens import count_tokens


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def test_worktrees_and_subfolders_are_one_project(project_dir, tmp_path):
    git(project_dir, "init")
    git(project_dir, "commit", "--allow-empty", "-m", "Start")
    git(project_dir, "worktree", "add", tmp_path / "feature")

    worktree = project_at(tmp_path / "feature" / "src")

    assert worktree.id == project_at(project_dir / "not" / "made").id == str(project_dir)
    assert worktree.root == tmp_path / "feature"


def test_a_repository_of_dotfiles_joins_no_projects():
    git(Path.home(), "init")

    assert project_at(Path.home() / "a").id != project_at(Path.home() / "b").id


def test_a_windows_directory_is_taken_as_it_is_stated():
    assert (project_at(r"C:\src\shop").id, project_at("C:/src/shop").name) == (
        "C:/src/shop",
        "shop",
    )


def test_tokens_are_counted_offline_even_in_a_long_unbroken_run():
    assert count_tokens("hello world <|endoftext|>") == 9
    assert 0 < count_tokens(" " * 1_000_000) < 10_000


def test_a_deleted_working_directory_is_named_as_the_cause(cli, project_dir):
    project_dir.rmdir()

    assert "current directory has been deleted" in cli("memory", "list").stderr


def test_a_placeholder_for_git_does_not_join_the_projects_below_it(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / ".git").touch()

    assert project_at(tmp_path / "work" / "shop").id == str(tmp_path / "work" / "shop")


@pytest.mark.parametrize(
    ("variable", "value", "arguments"),
    [
        ("KILLICK_CAPTURE__EXCLUDE", '["~no-one/client"]', ["ingest"]),
        ("KILLICK_CAPTURE__ROOTS", '{"codex": ["~no-one/client"]}', ["ingest"]),
        ("KILLICK_EMBEDDINGS__FOLDER", "~no-one/client", ["memory", "list"]),
        ("KILLICK_PROJECT_DIR", "~no-one/client", ["memory", "list"]),
        ("KILLICK_HOME", "~no-one/client", ["memory", "list"]),
        ("UNUSED", "", ["forget", "--yes", "--project", "~no-one/client"]),
        ("UNUSED", "", ["search", "x", "--project", "~no-one/client"]),
    ],
)
def test_an_unknown_users_home_is_named(cli, monkeypatch, variable, value, arguments):
    monkeypatch.setenv(variable, value)
    result = cli(*arguments)

    assert result.exit_code == 1
    assert "~no-one/client: there is no user called no-one" in result.stderr
