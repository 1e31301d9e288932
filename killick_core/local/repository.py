"""What a git checkout's own files say about it, without the cost of running git."""

import os
import re
from contextlib import suppress
from pathlib import Path

_REMOTE = re.compile(r'(?ims)^\s*\[remote "([^"\n]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]+)')
_HOSTED = re.compile(r"\w[\w+]*://(?:.*@)?([^/:]+)(?::\d*)?/(.+)|(?:[^/]*@)?([^/:]{2,}):(?!//)(.+)")


def is_checkout(folder: Path) -> bool:
    """Sandboxes leave an empty `.git` in places such as /tmp, which git itself ignores."""
    try:
        return (folder / ".git" / "HEAD").exists() or bool((folder / ".git").read_bytes())
    except OSError:
        return False


def main_checkout(checkout: Path) -> Path:
    """The one that a worktree was made from, or the bare repository."""
    try:
        private = _git_folder(checkout)
        common = (private / _read(private / "commondir")).resolve()
    except OSError:
        return checkout  # an ordinary checkout, or a submodule
    return common.parent if common.name == ".git" else common


def fingerprint(main: Path) -> str:
    """The same after a rename, and different for a copy. Empty if there is no repository.

    Inodes are reused, so something that git wrote when it made the repository is added.
    """
    folder = _git_folder(main)
    try:
        inode = (folder / "objects").stat().st_ino
    except OSError:
        return ""
    with suppress(OSError):
        return f"{inode} {(folder / 'description').stat().st_mtime_ns}"
    with suppress(OSError), (folder / "logs" / "HEAD").open("rb") as log:
        return f"{inode} {log.read(81)[41:].hex()}"  # the first commit that was checked out
    return f"{inode} {main}"


def remote_of(main: Path) -> str:
    """The address of `origin`, or of the only remote, as `plain_remote` gives it."""
    try:
        remotes = dict(reversed(_REMOTE.findall(_read(_git_folder(main) / "config"))))
    except OSError:
        return ""
    url = remotes.get("origin") or (remotes.popitem()[1] if len(remotes) == 1 else "")
    return plain_remote(url, main)


def plain_remote(url: str, checkout: Path) -> str:
    """One spelling for SSH and HTTPS, with no user or password."""
    if not (url := url.strip().removeprefix("file://")):
        return ""
    if hosted := _HOSTED.fullmatch(url):
        host, path = filter(None, hosted.groups())
        return f"{host}/{path.strip('/')}".lower().removesuffix(".git")
    return os.path.realpath(checkout / url)


def _git_folder(checkout: Path) -> Path:
    with suppress(OSError):
        return checkout / _read(checkout / ".git").removeprefix("gitdir:").strip()
    return checkout / ".git" if os.path.isdir(checkout / ".git") else checkout  # noqa: PTH112


def _read(path: Path) -> str:
    return os.fsdecode(path.read_bytes()).strip()
