"""The user's own agent, headless, on one question or one small job.

A launcher whose agent can do either says how, by also being an `Asker` or a `HeadlessWorker`.
"""

import json
import os
import shutil
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from killick.launch.ports import KILLICK
from killick_core.errors import KillickError
from killick_core.fence import one_line
from killick_core.model.usage import Usage

TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Answer:
    text: str
    usage: Usage
    cost: float | None = None  # in dollars, at API prices


@dataclass(frozen=True)
class Work:
    reply: str  # the last one
    thought: bool


class Asker(ABC):
    name: str

    def ask(self, instructions: str, question: str) -> Answer:
        """Directly, with no tools. An empty folder has no project's instructions or servers."""
        with _reading(self.name), tempfile.TemporaryDirectory(prefix="killick-learn-") as folder:
            prompt = f"{instructions}\n\n{question}"
            return self.answer_in(_events(self.name, self.asking(), prompt, Path(folder)))

    @abstractmethod
    def asking(self) -> list[str]:
        """The arguments with which it answers its input in lines of JSON, and saves no session."""

    @abstractmethod
    def answer_in(self, events: Sequence[Any]) -> Answer: ...


class HeadlessWorker(ABC):
    name: str
    working_variables: Mapping[str, str] = {}

    def work(self, prompt: str, folder: Path) -> Work:
        """Through `killick run`, in a folder that it can read and not change."""
        with _reading(self.name):
            launcher, variables = (*KILLICK, "run"), self.working_variables
            events = _events(self.name, self.working(), prompt, folder, launcher, variables)
            return self.work_in(events)

    @abstractmethod
    def working(self) -> list[str]:
        """The arguments with which it does the job on its input, and reports in lines of JSON."""

    @abstractmethod
    def work_in(self, events: Sequence[Any]) -> Work: ...


def failure(agent: str, reason: object) -> KillickError:
    return KillickError(f"{agent} failed: {one_line(str(reason), 300)}")


@contextmanager
def _reading(agent: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise KillickError(f"{agent} printed something that Killick cannot read") from error


def _events(
    agent: str,
    arguments: Sequence[str],
    prompt: str,
    folder: Path,
    launcher: Sequence[str] = (),
    variables: Mapping[str, str] = {},
) -> list[Any]:
    if not (program := shutil.which(agent)):
        raise KillickError(f"there is no `{agent}` on PATH")
    here = dict.fromkeys(("PWD", "KILLICK_PROJECT_DIR"), str(folder))
    with subprocess.Popen(
        [*launcher, program, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        cwd=folder,
        env={**os.environ, **variables, **here, "KILLICK_PRIVATE": "1"},
    ) as process:
        try:
            output, complaint = process.communicate(prompt, TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise KillickError(f"{agent} gave no answer in {TIMEOUT_SECONDS} seconds") from None
        finally:
            process.terminate()  # which a launcher passes on, as it could not a kill
    printed = [json.loads(line) for line in output.split("\n") if line.startswith(("{", "["))]
    if process.returncode:
        last = printed[-1] if printed and isinstance(printed[-1], dict) else {}
        raise failure(agent, last.get("result") or last.get("error") or complaint.strip()[-300:])
    return printed
