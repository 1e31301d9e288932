"""Settings of memory, recall and embeddings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MemorySettings:
    pass


@dataclass(frozen=True)
class RetrievalSettings:
    pass


@dataclass(frozen=True)
class EmbeddingSettings:
    enabled: bool = True
