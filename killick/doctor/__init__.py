"""What `killick doctor` looks at. A check only reads, and never shows a base URL."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "failure"]
    detail: str
    remedy: str | None = None
