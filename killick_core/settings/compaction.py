"""Settings of compaction."""

from dataclasses import dataclass
from typing import Literal

from killick_core.settings.fields import project_setting, setting


@dataclass(frozen=True)
class CompactionSettings:
    mode: Literal["off", "observe", "careful", "balanced", "lean"] = project_setting(
        "balanced", "A profile, `off`, or `observe` to only report."
    )
    budget_tokens: int | None = project_setting(
        None,
        "The working context to aim for, standing context aside. Unset, the profile decides.",
        ge=1,
    )
    protect_files: tuple[str, ...] = project_setting(
        (), "Globs of files whose reads and edits are kept whole."
    )
    protect_tools: tuple[str, ...] = project_setting(
        (), "Globs of tools whose calls and results are kept whole."
    )
    model_summaries: bool = setting(True, "Have the model at `model.url`, if any, write summaries.")
