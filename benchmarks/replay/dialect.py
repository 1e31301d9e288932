"""What each simulated API has to provide."""

from collections.abc import Mapping
from typing import Protocol

from benchmarks.replay.billing import Block, Usage
from benchmarks.replay.recording import Json, Recording


class RejectedError(Exception):
    """The real API would answer this request with 400."""


class Dialect(Protocol):
    path: str
    default_model: str

    def headers(self, recording: Recording) -> dict[str, str]:
        """The agent's side: credentials and session identity."""

    def request(self, recording: Recording, history: list[Json], model: str) -> Json:
        """The agent's side: the whole history, as the real client sends it."""

    def prompt(self, body: Json, headers: Mapping[str, str]) -> list[Block]:
        """The provider's side: validate a request and flatten it. Raises RejectedError."""

    def sign(self, reply: Json, prompt: list[Block]) -> Json:
        """The provider's side: the recorded reply, its reasoning bound to this prompt."""

    def events(self, reply: Json, usage: Usage, model: str) -> list[Json]:
        """The provider's side: the reply as server-sent events."""

    def document(self, reply: Json, usage: Usage, model: str) -> Json:
        """The provider's side: the reply to a request that did not ask for a stream."""
