"""Putting captured sessions to a model: for `killick learn`, and in the background if set."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from killick.launch.agents import ASKERS
from killick.launch.agents.headless import Answer
from killick_core.errors import KillickError
from killick_core.local.home import private_folder
from killick_core.settings import Settings
from killick_core.settings.model import ENDPOINT
from killick_core.side_model import complete
from memory.capture.lessons import project_settings
from memory.capture.store import CaptureStore
from memory.learn import study
from memory.learn.study import Batch
from memory.store.memories import MemoryStore
from receipts.ledger import Ledger
from receipts.wording import counted, dollars, tokens

IDLE_SECONDS = 1800  # after which a session counts as finished
RECENT_SECONDS = 3 * 86400  # older sessions are read only when the user asks


@dataclass
class StudyTotals:
    prompts: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # unknown unless the model is priced
    proposed: int = 0

    def __str__(self) -> str:
        cost = f", {dollars(self.cost)} at API prices" if self.cost else ""
        return (
            f"Read {counted(self.prompts, 'prompt')} in {counted(self.calls, 'call')} "
            f"({tokens(self.input_tokens)} tokens in, {tokens(self.output_tokens)} out{cost})"
        )


class Student:
    """`reader` is an agent's name, or `ENDPOINT`."""

    def __init__(self, home: Path, settings: Settings, reader: str) -> None:
        if reader == ENDPOINT and not settings.model.url:
            options = " or ".join(f"--with {agent}" for agent in ASKERS)
            raise KillickError(f"no model is set: add {options}, or set model.url")
        self._home, self._settings, self._reader = home, settings, reader
        self.tally = StudyTotals()

    def read(self, store: MemoryStore, project: str, batch: Batch) -> None:
        answer, tally = self._ask(project, batch.question), self.tally
        tally.calls += 1
        tally.input_tokens += answer.usage.input
        tally.output_tokens += answer.usage.output
        if answer.cost:
            tally.cost = (tally.cost or 0) + answer.cost
        tally.proposed += len(study.propose(store, project, batch, answer.text))
        tally.prompts += len(batch.passages)

    def _ask(self, project: str, question: str) -> Answer:
        if self._reader != ENDPOINT:
            return ASKERS[self._reader].ask(study.INSTRUCTIONS, question)
        answer = complete(self._settings.model, study.INSTRUCTIONS, question, study.MAX_TOKENS)
        with closing(Ledger(self._home)) as ledger:
            cost = ledger.note_side_model(self._settings, "learn", answer.usage, project=project)
        return Answer(answer.text, answer.usage, cost)


@contextmanager
def sole_student(home: Path) -> Iterator[None]:
    """Two at once would pay twice for the same sessions."""
    try:
        with FileLock(private_folder(home) / "learn.lock", timeout=0, mode=0o600):
            yield
    except Timeout:
        raise KillickError("another `killick learn` is running") from None


def study_finished(home: Path, settings: Settings) -> StudyTotals:
    """Read the sessions that have lately finished, in every project that learns."""
    student = Student(home, settings, settings.model.learn_with)
    captured, now = CaptureStore(home), time.time()
    finished = [s for s in captured.sessions() if IDLE_SECONDS < now - s.ended < RECENT_SECONDS]
    with sole_student(home), closing(MemoryStore(home)) as store:
        for project in {session.project for session in finished} - {""}:
            if project_settings(home, project).learn:
                sessions = [session for session in finished if session.project == project]
                for batch in study.unstudied(captured, store, project, sessions):
                    student.read(store, project, batch)
    return student.tally
