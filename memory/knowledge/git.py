"""Asking git. No git, no repository and no commits all read as nothing to tell."""

import os
import subprocess
from pathlib import Path

# A repository's own configuration must not make a mere look at it run programs or fetch.
_OPTIONS = ("--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false")
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}
_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def git(root: Path, *arguments: str, seconds: float = 10) -> str:
    """What git printed, or as much as it had printed when the time ran out."""
    environment = {name: value for name, value in os.environ.items() if name not in _PLACES}
    try:
        done = subprocess.run(
            ["git", "-C", str(root), *_OPTIONS, *arguments],
            env=environment | _QUIET,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired as late:
        return (late.stdout or b"").decode(errors="replace")
    except (OSError, ValueError):  # no git, or a NUL in a path
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace")


def current_branch(root: Path) -> str:
    """Read from `HEAD`, without the cost of running git. Empty if there is none."""
    folder = root / ".git"
    try:
        if folder.is_file():  # a worktree's or a submodule's
            folder = root / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
        head = (folder / "HEAD").read_text("utf-8", "replace").strip()
    except (OSError, ValueError):
        return ""
    branch = head.partition("ref: refs/heads/")[2]
    return "" if branch == ".invalid" else branch  # as a repository with a reftable has it
