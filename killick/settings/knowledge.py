"""Settings of project knowledge."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KnowledgeSettings:
    pass
