"""The shells that Killick writes for, and how each sets a variable."""

import os
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path


def _posix(name: str, value: str) -> str:
    return f"export {name}={shlex.quote(value)}"


def _fish(name: str, value: str) -> str:
    quoted = re.sub(r"['\\]", r"\\\g<0>", value)
    return f"set -gx {name} '{quoted}';"


def _powershell(name: str, value: str) -> str:
    quoted = re.sub("['‘’‚‛]", r"\g<0>\g<0>", value)  # it takes curly quotes for straight ones
    return f"$env:{name} = '{quoted}'"


SHELLS: dict[str, Callable[[str, str], str]] = {
    "bash": _posix,
    "zsh": _posix,
    "fish": _fish,
    "powershell": _powershell,
}


def current_shell() -> str:
    name = Path(os.environ.get("SHELL", "")).stem
    if name == "pwsh" or (not name and sys.platform == "win32"):
        return "powershell"
    return name if name in SHELLS else "bash"
