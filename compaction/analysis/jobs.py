"""Sub-agents and processes that were started in the background, and not seen to end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from compaction.analysis.activity import commands_of
from compaction.analysis.history import History, Step
from killick_core.agents import any_agents
from killick_core.agents.shell import without_heredocs
from killick_core.agents.tools import Verb
from killick_core.memo import per_object
from killick_core.model.conversation import Role

EDGE = 600  # characters: an agent says how a job stands at the start of a result, or by its id

_STARTED = re.compile(any_agents(lambda agent: agent.job_started), re.MULTILINE)
_ENDED = re.compile(
    r"\b(?:completed|exited|failed|errored|killed|stopped|terminated|shutdown|exit_code"
    r"|not found|no such|unknown (?:process|session))\b",
    re.IGNORECASE,
)
_STILL_RUNNING = re.compile(r"status\W{1,4}running\b", re.IGNORECASE)
_STOPS = re.compile(r"kill|stop|close", re.IGNORECASE)
_DETACHED = re.compile(r"(?<![&>|])&[ \t]*(?:$|(?:echo|sleep|disown)\b)", re.MULTILINE)


@dataclass(frozen=True)
class Job:
    step: Step  # that started it
    id: str  # empty for a command that the shell put in the background


def running_jobs(history: History, end: int) -> Iterator[Job]:
    """As things stood before message `end`, oldest first."""
    steps = [step for step in history.steps if step.use.result_at[0] < end]
    known: set[str] = set()
    for number, step in enumerate(steps):
        job = _started_by(step)
        if job and (job.id or step.command) not in known:
            known.add(job.id or step.command)
            if not _has_ended(history, job, steps[number + 1 :], end):
                yield job


@per_object
def _started_by(step: Step) -> Job | None:
    if step.failed or Verb.READ in step.verbs:
        return None
    if started := _STARTED.search(step.output, 0, EDGE):
        return Job(step, started[started.lastindex or 0])
    return Job(step, "") if _DETACHED.search(without_heredocs(step.command)) else None


def _has_ended(history: History, job: Job, later: list[Step], end: int) -> bool:
    if not job.id:
        programs = (c.program for step in (job.step, *later) for _, c in commands_of(step))
        return any("kill" in program or program == "wait" for program in programs)
    named = re.compile(rf"\b{re.escape(job.id)}\b")
    for step in later:
        call, opening = step.use.call, step.output[:EDGE]
        if job.id in call.text and named.search(call.text) and Verb.READ not in step.verbs:
            if _STOPS.search(f"{call.name} {step.command}"):
                return True
            goes_on = _STARTED.search(opening) or _STILL_RUNNING.search(opening)
            if not goes_on and not step.command and _ENDED.search(opening):
                return True
    since = history.messages[job.step.use.result_at[0] + 1 : end]
    texts = (part.text for m in since if m.role is not Role.ASSISTANT for part in m.parts)
    notices = (text for text in texts if job.id in text and "notification>" in text)
    mentions = ((text, found.end()) for text in notices for found in named.finditer(text))
    return any(_ENDED.search(text, at, at + EDGE) for text, at in mentions)
