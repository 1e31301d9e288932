"""Putting Killick into git's post-commit hook, and taking it out again."""

import re
import shlex
import sys
from pathlib import Path

from killick_core.errors import KillickError
from memory.knowledge.git import git

_BEGIN, _END = b"# >>> killick >>>", b"# <<< killick <<<"
_BLOCK = re.compile(rb"^%s\r?\n.*?^%s\r?\n" % (_BEGIN, _END), re.DOTALL | re.MULTILINE)
_SHELL = re.compile(rb"#!.*\b(sh|bash|dash|zsh|ksh)\b.*\n")
_SHEBANG = b"#!/bin/sh\n"
_SET_ASIDE = "post-commit.before-killick"


def hook_path(root: Path) -> Path:
    """Where git looks for it, given `core.hooksPath` and worktrees."""
    folder = git(root, "rev-parse", "--git-path", "hooks").removesuffix("\n")
    if not folder:
        raise KillickError(f"{root} is not a git repository, or git is not installed")
    return (root / folder).resolve() / "post-commit"


def install(hook: Path, home: Path) -> None:
    """A shell script gains a block at its top, so that it keeps its name and its place.

    Any other hook is set aside and run afterwards, unless it was switched off.
    """
    uninstall(hook)
    hook.parent.mkdir(parents=True, exist_ok=True)
    block = [_command(home)]
    if hook.is_symlink() or hook.exists():
        is_plain = not hook.is_symlink() and hook.stat().st_mode & 0o100
        if is_plain and (shebang := _SHELL.match(script := hook.read_bytes())):
            hook.write_bytes(shebang[0] + _block(block) + script[shebang.end() :])
            return
        if (earlier := hook.with_name(_SET_ASIDE)).exists():
            raise KillickError(f"{earlier} is in the way. Merge it into {hook.name}, or remove it.")
        hook.rename(earlier)
        block.append(f'earlier="$(dirname "$0")/{_SET_ASIDE}"')
        block.append('if [ -x "$earlier" ]; then "$earlier" "$@"; fi')
    hook.write_bytes(_SHEBANG + _block(block))
    hook.chmod(0o755)


def uninstall(hook: Path) -> bool:
    """Whether there was anything to remove."""
    script = hook.read_bytes() if hook.is_file() else b""
    rest = _BLOCK.sub(b"", script)
    if rest == script:
        return False
    earlier = hook.with_name(_SET_ASIDE)
    has_earlier = earlier.is_symlink() or earlier.exists()
    if rest == _SHEBANG:
        hook.unlink()
        if has_earlier:
            earlier.rename(hook)
    elif has_earlier:
        raise KillickError(f"{hook} was edited, and also runs {earlier}. Merge the two by hand.")
    else:
        hook.write_bytes(rest)
    return True


def _command(home: Path) -> str:
    # -P keeps the repository off the import path. Editors run git without the user's PATH.
    run = shlex.join([sys.executable, "-P", "-m", "killick", "git-hooks", "post-commit"])
    return f"KILLICK_HOME={shlex.quote(str(home))} {run} </dev/null >/dev/null 2>&1 || true"


def _block(lines: list[str]) -> bytes:
    return b"\n".join(
        [_BEGIN, *(line.encode(errors="surrogateescape") for line in lines), _END, b""]
    )
