"""Which project a directory belongs to."""

import os
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from killick_core.errors import KillickError
from killick_core.local.checkouts import Checkouts
from killick_core.local.files import expanded
from killick_core.local.home import find_home
from killick_core.local.repository import is_checkout, main_checkout, plain_remote


@dataclass(frozen=True)
class Project:
    id: str  # the path at which it was first seen, which its worktrees and clones share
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


def project_at(directory: str | Path, home: Path | None = None, remote: str = "") -> Project:
    """The project that a directory belongs to, wherever that was first seen.

    `remote` is the repository's URL, if a transcript names it: the directory may be gone.
    """
    here = checkout_at(directory)
    if is_checkout(here.root):
        known = Checkouts(home or find_home()).project_of(Path(here.id), here.root)
        return Project(known, here.root)
    if os.path.isdir(here.root):  # noqa: PTH112 (Path.is_dir raises if unreadable)
        return here
    remote = plain_remote(remote, here.root)
    former = Checkouts(home or find_home()).project_of_missing(Path(here.id), remote)
    return Project(former, here.root) if former else here


def project_with_id(id: str, home: Path) -> Project:
    return Project(id, Path(Checkouts(home).path_of(id)))


def checkout_at(directory: str | Path) -> Project:
    """The repository that holds `directory`, or else the directory itself, by its path today."""
    if os.name != "nt" and PureWindowsPath(directory).drive[1:] == ":":
        return Project(PureWindowsPath(directory).as_posix(), Path(directory))
    start = expanded(directory).resolve()
    home = Path("~").expanduser().resolve()
    for folder in (start, *start.parents):
        if folder == home != start:
            break  # a repository of dotfiles must not make one project of everything
        if is_checkout(folder):
            return Project(str(main_checkout(folder)), folder)
    return Project(str(start), start)
