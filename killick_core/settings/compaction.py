"""Settings of compaction."""

from dataclasses import dataclass
from typing import Literal

from killick_core.settings.fields import setting


@dataclass(frozen=True)
class CompactionSettings:
    mode: Literal["off", "observe", "careful", "balanced", "lean"] = setting(
        "balanced", "A profile, `off`, or `observe` to only report.", per_project=True
    )
    budget_tokens: int | None = setting(
        None,
        "The working context to aim for, standing context aside. Unset, the profile decides.",
        per_project=True,
        ge=1,
    )
    protect_files: tuple[str, ...] = setting(
        (), "Globs of files whose reads and edits are kept whole.", per_project=True
    )
    protect_tools: tuple[str, ...] = setting(
        (), "Globs of tools whose calls and results are kept whole.", per_project=True
    )
    model_summaries: bool = setting(True, "Have the model at `model.url`, if any, write summaries.")
