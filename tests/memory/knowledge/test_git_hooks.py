import json
import sys

import pytest

CENTS = "We decided to store prices as integer cents because floats lose pennies."


def test_a_commit_is_shown_with_its_decision_even_when_amended(cli, repo, remember, tie, briefing):
    tie(remember(CENTS), "money.py")
    cli("git-hooks", "install")
    first = repo.commit("Round down", "money.py", "footer.html")
    assert f"(commit {first}: Round down)" in briefing("money.py")
    assert briefing("footer.html", session_id="s2") == ""
    repo.git("commit", "-q", "--amend", "-m", "Round half up")
    amended = repo.git("rev-parse", "HEAD")[:8]
    assert f"(commit {amended}: Round half up)" in briefing("money.py", session_id="s3")


def test_a_commit_is_tied_to_what_it_cites_or_follows(cli, repo, remember, write, briefing):
    remember(CENTS)
    cited = remember("Sessions live in Redis.")
    write("cart.py", "# prices are integer cents\n")
    repo.commit("Rework the cart", "footer.html")
    cli("git-hooks", "post-commit")
    repo.commit(f"Move logins\n\nSee {cited}.", "auth.py")
    cli("git-hooks", "post-commit")
    assert briefing("footer.html") == ""
    assert "integer cents" in briefing("cart.py") and "Redis" in briefing("auth.py")


def test_committing_shared_knowledge_ties_nothing(cli, repo, remember, briefing):
    remember(CENTS)
    [shared] = json.loads(cli("share", "--json").stdout)["added"]
    repo.commit("Share what we know", "footer.html")
    cli("git-hooks", "post-commit")
    assert shared in repo.git("ls-files") and briefing(shared) == ""


@pytest.mark.parametrize(
    "script",
    [
        '#!/bin/sh -e\ntouch "ran-$(basename "$0")"\nexit 0\n',
        f"#!{sys.executable}\nopen('ran-post-commit', 'w')\n",
    ],
    ids=["shell", "python"],
)
def test_an_existing_hook_keeps_working_and_comes_back(cli, repo, write, script):
    hook = write(".git/hooks/post-commit", script)
    hook.chmod(0o755)
    before = sorted(hook.parent.iterdir())
    cli("git-hooks", "install")
    cli("git-hooks", "install")
    assert hook.read_text().count("git-hooks post-commit") == 1
    repo.commit("Work", "a.py")
    assert (repo.root / "ran-post-commit").exists()
    cli("git-hooks", "uninstall")
    assert hook.read_text() == script and sorted(hook.parent.iterdir()) == before


def test_a_linked_hook_is_not_edited(cli, repo, write):
    shared = write("scripts/hook.sh", "#!/bin/sh\ntrue\n")
    hook = repo.root / ".git/hooks/post-commit"
    hook.symlink_to(shared)
    cli("git-hooks", "install")
    cli("git-hooks", "uninstall")
    assert hook.readlink() == shared and shared.read_text() == "#!/bin/sh\ntrue\n"


def test_the_hook_goes_where_git_looks(cli, repo, tmp_path, monkeypatch):
    repo.commit("Start", "a.py")
    repo.git("worktree", "add", "-q", tmp_path / "side")
    monkeypatch.chdir(tmp_path / "side")
    cli("git-hooks", "install")
    assert (repo.root / ".git/hooks/post-commit").exists()
    cli("git-hooks", "uninstall")
    assert not (repo.root / ".git/hooks/post-commit").exists()
    repo.git("config", "core.hooksPath", "my hooks")
    cli("git-hooks", "install")
    assert (tmp_path / "side/my hooks/post-commit").exists()


def test_a_broken_killick_does_not_fail_a_commit(cli, repo, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/gone/python")
    cli("git-hooks", "install")
    repo.commit("Work", "a.py")
    assert repo.git("log", "--format=%s") == "Work"


def test_outside_a_repository_the_cause_is_named(cli):
    assert "is not a git repository" in cli("git-hooks", "install").stderr
