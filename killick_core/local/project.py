"""Which project a directory belongs to."""

import os
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from killick_core.errors import KillickError
from killick_core.local.files import expanded


@dataclass(frozen=True)
class Project:
    id: str  # the main checkout's path, which all of a repository's worktrees share
    root: Path  # the checkout in use, which need not exist on this machine

    @property
    def name(self) -> str:
        return PureWindowsPath(self.id).name or self.id  # this flavour knows both separators


def current_project() -> Project:
    """The project that a command works on."""
    try:
        return project_at(os.environ.get("KILLICK_PROJECT_DIR") or Path.cwd())
    except FileNotFoundError:
        raise KillickError("the current directory has been deleted. Change to another.") from None


def named_project(folder: str) -> Project:
    """The project that a person means by a folder.

    One that is gone may have been a repository of its own, so it never stands for the one above.
    """
    if not folder:
        raise KillickError("--project is empty. Name a folder, or . for this one.")
    project, path = project_at(folder), expanded(folder)
    if os.path.isdir(path) or PureWindowsPath(project.id) == PureWindowsPath(folder):  # noqa: PTH112
        return project
    return Project(str(path.resolve()), path.resolve())


def project_at(directory: str | Path) -> Project:
    """The repository that holds `directory`, or else the directory itself."""
    if os.name != "nt" and PureWindowsPath(directory).drive[1:] == ":":
        return Project(PureWindowsPath(directory).as_posix(), Path(directory))
    start = expanded(directory).resolve()
    home = Path("~").expanduser().resolve()
    for folder in (start, *start.parents):
        if folder == home != start:
            break  # a repository of dotfiles must not make one project of everything
        if _is_checkout(folder):
            return Project(str(_main_checkout(folder)), folder)
    return Project(str(start), start)


def _is_checkout(folder: Path) -> bool:
    """Sandboxes leave an empty `.git` in places such as /tmp, which git itself ignores."""
    try:
        return (folder / ".git" / "HEAD").exists() or bool((folder / ".git").read_bytes())
    except OSError:
        return False


def _main_checkout(checkout: Path) -> Path:
    """Follow a worktree's `.git` file, without the cost of running git."""
    try:
        pointer = os.fsdecode((checkout / ".git").read_bytes()).removeprefix("gitdir:").strip()
        private = checkout / pointer
        common = (private / os.fsdecode((private / "commondir").read_bytes()).strip()).resolve()
    except OSError:
        return checkout  # an ordinary checkout, or a submodule
    return common.parent if common.name == ".git" else common
