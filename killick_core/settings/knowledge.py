"""Settings of project knowledge."""

from dataclasses import dataclass

from killick_core.settings.fields import project_setting, setting


@dataclass(frozen=True)
class KnowledgeSettings:
    documents_tokens: int = project_setting(
        2700, "The most that one prompt gets of the project's documents. 0 turns them off.", ge=0
    )
    documents_min_cosine: float = project_setting(
        0.40, "How similar a passage must be to the prompt to be recalled.", ge=0, le=1
    )
    decisions_tokens: int = project_setting(
        500, "The most that one prompt gets of decisions tied to files. 0 turns them off.", ge=0
    )
    briefing_seconds: float = project_setting(
        1.0, "How long the lookups before a write may take together. 0 turns them off.", ge=0, le=10
    )
    failure_budget: int = project_setting(
        3, "How often a tool call may fail alike before the agent is told. 0 never tells.", ge=0
    )
    refuse_repeats: bool = setting(False, "Refuse a call that has spent its failure budget.")
    redirect_read_bytes: int = project_setting(
        0,
        "Ask the agent to read a larger file in ranges. 0 never asks; 20000 is a fair start.",
        ge=0,
    )
