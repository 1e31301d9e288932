"""Hook handlers."""

from pathlib import Path
from typing import Any


def before_tool(home: Path, event: dict[str, Any]) -> dict[str, Any] | None:
    return None


def after_tool(home: Path, event: dict[str, Any]) -> dict[str, Any] | None:
    return None
