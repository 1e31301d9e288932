"""Settings of project knowledge."""

from dataclasses import dataclass

from killick_core.settings.fields import setting


@dataclass(frozen=True)
class KnowledgeSettings:
    documents_tokens: int = setting(
        2700,
        "The most that one prompt gets of the project's documents. 0 turns them off.",
        per_project=True,
        ge=0,
    )
    documents_min_cosine: float = setting(
        0.40,
        "How similar a passage must be to the prompt to be recalled.",
        per_project=True,
        ge=0,
        le=1,
    )
    decisions_tokens: int = setting(
        500,
        "The most that one prompt gets of decisions tied to files. 0 turns them off.",
        per_project=True,
        ge=0,
    )
    briefing_seconds: float = setting(
        1.0,
        "How long the lookups before a write may take together. 0 turns them off.",
        per_project=True,
        ge=0,
        le=10,
    )
    failure_budget: int = setting(
        3,
        "How often the same tool call may fail before it is refused. 0 never refuses.",
        per_project=True,
        ge=0,
    )
    redirect_read_bytes: int = setting(
        0,
        "Ask the agent to read a larger file in ranges. 0 never asks; 20000 is a fair start.",
        per_project=True,
        ge=0,
    )
