"""Hook handlers."""

from pathlib import Path
from typing import Any


def on_stop(home: Path, event: dict[str, Any]) -> dict[str, Any] | None:
    return None
