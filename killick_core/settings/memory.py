"""Settings of memory, recall and embeddings."""

from dataclasses import dataclass, field
from typing import Literal

from killick_core.settings.fields import check_paths, project_setting, setting


@dataclass(frozen=True)
class LifecycleSettings:
    fresh_turns: int = setting(3, "Human turns for which a new memory is fresh.", ge=1)
    decay: float = setting(0.93, "What each human turn multiplies relevance by.", gt=0, le=1)
    dormant_below: float = setting(0.4, "The relevance under which it is dormant.", gt=0, le=1)
    archived_at: float = setting(0.1, "The relevance at which it is archived.", gt=0, lt=1)
    touch_similarity: float = setting(
        0.3, "The word overlap with a sentence of a prompt that restores relevance.", gt=0, le=1
    )
    merge_similarity: float = setting(
        0.5, "The word overlap from which a restatement is merged.", gt=0, le=1
    )

    def __post_init__(self) -> None:
        if self.archived_at >= self.dormant_below:
            raise ValueError("archived_at must be less than dormant_below")


@dataclass(frozen=True)
class MemorySettings:
    learn: bool = project_setting(True, "Learn from what you type.")
    max_items: int = setting(100_000, "A project's size at which faded facts are evicted.", ge=1)
    max_session_items: int = setting(50, "The same for one session's context.", ge=1)
    lifecycle: LifecycleSettings = field(default_factory=LifecycleSettings)


@dataclass(frozen=True)
class ShortCircuitSettings:
    # Not for a project to set: a repository could then answer in the model's place.
    enabled: bool = setting(False, "Answer a confident lookup from memory, with no model call.")
    min_confidence: float = setting(0.8, "The confidence that this takes.", ge=0, le=1)


@dataclass(frozen=True)
class RetrievalSettings:
    enabled: bool = project_setting(True, "Recall memories into prompts.")
    banner: Literal["auto", "always", "off"] = project_setting(
        "auto", "When the model is told to say what memory held. `off` recalls silently."
    )
    limit: int = project_setting(
        5, "The most memories and rules recalled for one prompt.", ge=1, le=50
    )
    min_cosine: float = project_setting(0.31, "Abstain when no memory is this close.", ge=0, le=1)
    brief_tokens: int = project_setting(
        600, "The budget for the brief that opens a conversation. 0 turns it off.", ge=0
    )
    memory_tokens: int = project_setting(500, "The budget for memories in one prompt.", ge=0)
    rule_tokens: int = project_setting(2300, "The budget for ranked rules in one prompt.", ge=0)
    mandatory_tokens: int = project_setting(2000, "The budget for mandatory rules.", ge=0)
    short_circuit: ShortCircuitSettings = field(default_factory=ShortCircuitSettings)


@dataclass(frozen=True)
class EmbeddingSettings:
    enabled: bool = setting(True, "Rank by meaning too. The model (23 MB) is downloaded once.")
    folder: str = setting(
        "", "A folder with `tokenizer.json` and an ONNX model, to use in place of the download."
    )

    def __post_init__(self) -> None:
        check_paths("embeddings.folder", [self.folder])
