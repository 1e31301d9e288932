import json
import shutil
import subprocess
from pathlib import Path

import pytest

from killick_core.errors import KillickError
from killick_core.local.project import project_at
from killick_core.model.tokens import count_tokens

TEMPLATE = "git@git.example:team/template.git"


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


@pytest.fixture
def repository(tmp_path):
    def make(name, remote=None):
        (folder := tmp_path / name).mkdir(parents=True)
        git(folder, "init")
        if remote:
            git(folder, "remote", "add", "origin", remote)
        return folder

    return make


@pytest.fixture
def memories_in(cli, monkeypatch):
    def listed(folder, add=None):
        monkeypatch.chdir(folder)
        if add:
            cli("memory", "add", add)
        return [row["text"] for row in json.loads(cli("memory", "list", "--json").stdout)]

    return listed


def test_memory_follows_a_rename_and_leaves_the_old_name_free(repository, memories_in, tmp_path):
    memories_in(repository("till"), add="Prices include tax.")
    (tmp_path / "till").rename(tmp_path / "checkout")

    assert memories_in(repository("till")) == []
    assert memories_in(tmp_path / "checkout") == ["Prices include tax."]
    assert memories_in(tmp_path / "till") == []


def test_clones_of_one_remote_are_one_project(repository, memories_in, home):
    memories_in(repository("a", "git@git.example:Team/till.git"), add="Prices include tax.")
    second = repository("b", "https://me:hunter22@git.example/team/till/")

    assert memories_in(second) == ["Prices include tax."]
    assert memories_in(repository("c", "git@git.example:team/till-docs.git")) == []
    assert "hunter22" not in (home / "projects.json").read_text()


def test_projects_from_one_template_stay_apart(repository, memories_in, tmp_path):
    first = repository("first", TEMPLATE)
    memories_in(first, add="Prices include tax.")
    git(first, "remote", "set-url", "origin", "git@git.example:team/first.git")

    assert memories_in(repository("second", TEMPLATE)) == []
    assert memories_in(first) == ["Prices include tax."]

    memories_in(repository("plain"), add="Dates are in UTC.")
    assert memories_in(shutil.copytree(tmp_path / "plain", tmp_path / "copy")) == []


def test_a_folder_cloned_again_keeps_its_memory_unless_the_remote_differs(repository, memories_in):
    memories_in(folder := repository("till", TEMPLATE), add="Prices include tax.")
    shutil.rmtree(folder)
    assert memories_in(repository("till", TEMPLATE)) == ["Prices include tax."]

    shutil.rmtree(folder)
    assert memories_in(repository("till", "git@git.example:other/till.git")) == []


def test_clones_that_had_memories_before_keep_their_own(repository, memories_in, home):
    first, second = repository("a", TEMPLATE), repository("b")
    memories_in(first, add="Prices include tax.")
    memories_in(second, add="Dates are in UTC.")
    git(second, "remote", "add", "origin", TEMPLATE)
    (home / "projects.json").unlink()  # as the first releases left a home

    assert memories_in(second) == ["Dates are in UTC."]
    assert memories_in(first) == ["Prices include tax."]


def test_a_deleted_worktree_is_placed_by_its_path_or_its_remote(repository, tmp_path):
    main = repository("till", TEMPLATE)
    git(main, "commit", "--allow-empty", "-m", "Start")
    git(main, "worktree", "add", tmp_path / "feature")
    project_at(tmp_path / "feature")
    git(main, "worktree", "remove", tmp_path / "feature")

    assert project_at(tmp_path / "feature" / "src").id == str(main)
    assert project_at(tmp_path / "never-seen", remote=TEMPLATE).id == str(main)

    early = project_at(tmp_path / "gone", remote="git@git.example:team/later.git")
    assert project_at(repository("later", "git@git.example:team/later.git")).id == early.id


def test_a_damaged_list_of_projects_is_named_and_left(repository, home):
    project_at(folder := repository("till"))
    (home / "projects.json").write_text("[{")

    with pytest.raises(KillickError, match=r"projects\.json is damaged"):
        project_at(folder)
    assert (home / "projects.json").read_text() == "[{"


def test_a_repository_of_dotfiles_joins_no_projects():
    git(Path.home(), "init")
    project_at(Path.home())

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
