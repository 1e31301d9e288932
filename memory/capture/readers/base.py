"""What every reader does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from killick_core.agents import agent_named
from memory.capture.readers.places import Places
from memory.capture.readers.records import file_stamp
from memory.capture.transcript import Location, Transcript


class Reader(ABC):
    agent: str
    patterns: tuple[str, ...]  # its files, below one of its roots
    names: tuple[str, ...]  # its files, wherever a person has put them

    @property
    def label(self) -> str:
        return agent_named(self.agent).label

    @abstractmethod
    def roots(self, places: Places) -> list[Path]:
        """The folders in which the agent keeps sessions, whether they exist or not."""

    def is_flat(self, root: Path) -> bool:
        """Whether its files are directly in this root, so that nothing below need be watched."""
        return not any("/" in pattern for pattern in self.patterns)

    def sources(self, path: Path) -> Iterator[Location]:
        """The sessions in one file. This is done on every pass, so it must be cheap."""
        yield Location(self.agent, path, file_stamp(path))

    @abstractmethod
    def fill(self, transcript: Transcript) -> None:
        """Read `transcript.source`."""
