"""Settings of transcript capture."""

from dataclasses import dataclass

from killick_core import agents
from killick_core.settings.fields import check_paths, setting

AGENTS = tuple(agent.name for agent in agents.AGENTS if agent.has_reader)


@dataclass(frozen=True)
class CaptureSettings:
    automatic: bool = setting(
        True, "Whether the daemon and the stop hook capture sessions. `killick ingest` always does."
    )
    exclude: tuple[str, ...] = setting(
        (), "Folders, or glob patterns, in and below which no session is captured."
    )
    roots: dict[str, list[str]] = setting(  # noqa: RUF009
        {}, "Folders to read in place of an agent's usual ones, by agent. `[]` skips the agent."
    )
    thinking: bool = setting(False, "Whether models' thinking is kept and searched too.")
    debounce_seconds: float = setting(
        30.0,
        "How long the daemon lets a project's transcripts rest before it reads them. "
        "It waits at most four times as long.",
        ge=0,
    )
    cite: bool = setting(
        True, "Whether a clearly relevant past exchange is added to a prompt.", per_project=True
    )

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.roots) - set(AGENTS)):
            raise ValueError(f"capture.roots names {unknown[0]}: choose from {', '.join(AGENTS)}")
        check_paths("capture.exclude", self.exclude)
        check_paths("capture.roots", (root for roots in self.roots.values() for root in roots))
