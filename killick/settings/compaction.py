"""Settings of compaction."""

from dataclasses import dataclass
from typing import Literal

from killick.settings.fields import setting


@dataclass(frozen=True)
class CompactionSettings:
    mode: Literal["off", "observe", "careful", "balanced", "lean"] = setting(
        "balanced", "A profile, `off`, or `observe` to only report.", per_project=True
    )
    budget_tokens: int | None = setting(
        None, "The working context to aim for, standing context aside.", per_project=True, ge=1
    )
