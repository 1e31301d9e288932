"""Where Killick itself is installed."""

import sys
from collections.abc import Iterator
from pathlib import Path

from killick.doctor import Finding

_SIGNS_OF_A_PROJECT = ("pyproject.toml", "setup.py", "requirements.txt")


def check_installation() -> Iterator[Finding]:
    """Hooks and services name this Python, and a project's next sync would empty it."""
    project = Path(sys.prefix).parent
    is_our_clone = (project / "killick_core").is_dir()
    if not is_our_clone and any((project / name).is_file() for name in _SIGNS_OF_A_PROJECT):
        detail = f"Killick is in the environment of {project}, and can clash with its dependencies"
        yield Finding("install", "warning", detail, "Remove it there, and use `uv tool install`.")
