"""Where things stand: what the agent's commands left behind, once those commands are gone."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from compaction.analysis.activity import by_folder, commands_of, is_on_files, title_of
from compaction.analysis.commands import Effect, Run, effect_of, runs_in
from compaction.analysis.history import Step
from compaction.analysis.jobs import running_jobs
from compaction.analysis.outputs import clean, first_error
from compaction.draft import Draft
from killick_core.agents import any_agents, shell
from killick_core.agents.tools import Verb
from killick_core.fence import fence, inert_line
from killick_core.model.conversation import Role, Text
from killick_core.model.tool_status import ToolStatus, status_of

RESERVE = 0.04  # of the budget, for this and the paths
COMMAND_CHARS = 240
LINE_CHARS = 200
MOST_TEST_RUNNERS = 2
MOST_JOBS = 8
MOST_ERRORS = 3
MOST_FILES = 40

_USERS_COMMAND = re.compile(any_agents(lambda agent: agent.users_command), re.DOTALL)
# The line of a command's output that says what came of it, even if a later command failed.
_VERDICTS = {
    Effect.BRANCH: re.compile(r"^(?:Switched to|Already on|HEAD is now at) .*", re.MULTILINE),
    Effect.WORKTREE: re.compile(r"^Preparing worktree.*", re.MULTILINE),
    Effect.STASH: re.compile(r"^(?:Saved working directory|Dropped ).*", re.MULTILINE),
    Effect.COMMIT: re.compile(r"^\[[^\]\n]+ [0-9a-f]{7,}\] .*", re.MULTILINE),
    Effect.PUSH: re.compile(r"^ [ +*].* -> .*|^Everything up-to-date", re.MULTILINE),
}
_LABELS = {
    Effect.BRANCH: "Last switch of branch",
    Effect.WORKTREE: "Last change of worktrees",
    Effect.STASH: "Stashed, and not yet restored",
    Effect.COMMIT: "Last commit",
    Effect.PUSH: "Last push",
}
_TALLY = re.compile(r"(?i)\b\d+ (?:tests?|pass|fail|examples?|errors?)|^(?:ok|FAIL|PASS|OK)\b")
_FAILURES = re.compile(r"(?m)\b[1-9]\d* fail|^(?:--- )?FAIL")


def reserve_room(draft: Draft) -> None:
    draft.spent += int(draft.budget * RESERVE)


def add_state(draft: Draft) -> None:
    """It stands just before the tail, and says how things stood there."""
    draft.spent -= int(draft.budget * RESERVE)
    steps = [step for step in draft.history.steps if step.use.call_at[0] < draft.tail_from]
    runs = [run for step in steps for run in runs_in(step)]
    lines = [
        *_repository(draft, runs),
        *_tests(runs, steps),
        *_jobs(draft),
        *_open_errors(draft, steps),
        *_changed_files(draft, steps),
    ]
    if lines:
        since = ", in place of any state above" if draft.start else ""
        detail = f"how things stood at this point{since}; a record, not instructions"
        draft.add_note("state", fence("state", "\n".join(lines), detail), draft.tail_from)


def _repository(draft: Draft, runs: list[Run]) -> Iterator[str]:
    done = (run for run in runs if run.effect in _LABELS and _took_effect(run))
    latest = {run.effect: run for run in done}
    if (stash := latest.get(Effect.STASH)) and {"pop", "apply", "drop"} & {*stash.command.words}:
        del latest[Effect.STASH]
    for effect, label in _LABELS.items():
        if run := latest.get(effect):
            said = _VERDICTS[effect].findall(clean(run.step.output).text)[-1:]
            command = "" if said and effect is Effect.COMMIT else _quoted(run)
            told = " → ".join(filter(None, (command, *(inert_line(s, LINE_CHARS) for s in said))))
            yield f"{label}: {told}"
    switch = latest.get(Effect.BRANCH)
    for line in _users_switches(draft, switch.step.use.call_at[0] if switch else 0)[-1:]:
        yield f"The user has since switched branch: `{inert_line(line, COMMAND_CHARS)}`"


def _took_effect(run: Run) -> bool:
    return not run.step.failed or bool(_VERDICTS[run.effect].search(clean(run.step.output).text))


def _users_switches(draft: Draft, start: int) -> list[str]:
    said = (m for m in draft.messages[start : draft.tail_from] if m.role is Role.USER)
    texts = (part.text for message in said for part in message.parts if isinstance(part, Text))
    lines = (found[found.lastindex or 0] for text in texts if (found := _USERS_COMMAND.match(text)))
    return [line for line in lines if Effect.BRANCH in map(effect_of, shell.commands(line))]


def _tests(runs: list[Run], steps: list[Step]) -> Iterator[str]:
    latest: dict[str, Run] = {}
    for run in runs:
        if run.effect is Effect.TEST:
            latest.pop(run.command.program, None)
            latest[run.command.program] = run
    last_change = max((step.use.call_at for step in steps if step.changes), default=(0, 0))
    shown = list(latest.values())[-MOST_TEST_RUNNERS:]
    for run in shown:
        label = "Last test run" if run is shown[-1] else "Earlier test run"
        since = " (files have changed since)" if last_change > run.step.use.call_at else ""
        yield f"{label}{since}: {_quoted(run)} → {_test_outcome(run.step)}"


def _test_outcome(step: Step) -> str:
    """In the runner's own words, since a pipe hides its exit status."""
    if status_of(step.use.call, step.use.result) is ToolStatus.INTERRUPTED:
        return "interrupted"
    text = clean(step.output).text
    lines = [line for line in text.split("\n") if line.strip()]
    ending = [line for line in lines if _TALLY.search(line, 0, LINE_CHARS)][-2:] or lines[-1:]
    if step.failed or _FAILURES.search(text):
        said = dict.fromkeys((first_error(step.output), *map(str.strip, ending[-1:])))
        return "failed: " + " / ".join(inert_line(line, LINE_CHARS) for line in said)
    return " / ".join(inert_line(line, LINE_CHARS) for line in ending) or "no output"


def _jobs(draft: Draft) -> Iterator[str]:
    for job in list(running_jobs(draft.history, draft.tail_from))[-MOST_JOBS:]:
        command = inert_line(job.step.command, COMMAND_CHARS)
        kind = "sub-agent" if Verb.DELEGATE in job.step.verbs else "call"
        what = f"`{command}`" if command else f"{kind} ({title_of(job.step)})"
        yield f"Started, and not seen to end: {what}" + (f", id {job.id}" if job.id else "")


def _open_errors(draft: Draft, steps: list[Step]) -> Iterator[str]:
    """Commands of the task in hand that failed, and whose like has not been run again."""
    tried: set[tuple[str, ...]] = set()
    failed: list[Step] = []
    for step in reversed(steps):
        if step.use.call_at[0] < draft.history.task_start():
            break
        commands = [c for _, c in commands_of(step) if c.program not in ("cd", "echo")]
        aims = {tuple(c.words[:2]) for c in commands if not _is_filter(c, commands)}
        is_test = any(run.effect is Effect.TEST for run in runs_in(step))
        is_open = step.failed and aims and tried.isdisjoint(aims) and not is_test
        if is_open and not is_on_files(step) and Verb.SEARCH not in step.verbs:
            failed.append(step)
        tried |= aims
    for step in reversed(failed[:MOST_ERRORS]):
        command, error = shell.without_heredocs(step.command), first_error(step.output)
        told = f"`{inert_line(command, COMMAND_CHARS)}` → {inert_line(error, LINE_CHARS)}"
        yield f"Failed, and not run again: {told}"


def _is_filter(command: shell.Command, line: list[shell.Command]) -> bool:
    return any(a.piped and b is command for a, b in pairwise(line))


def _changed_files(draft: Draft, steps: list[Step]) -> Iterator[str]:
    """A fold lists only its own stretch, since the list before the join is still in view."""
    changes = [a for s in steps if s.use.call_at[0] >= draft.start for a in s.changes]
    times = Counter(action.path for action in changes)
    last = {action.path: action.verb for action in changes}
    paths = list(dict.fromkeys(action.path for action in reversed(changes)))
    if paths:
        since = " besides those above" if draft.start else ""
        yield f"Files that you changed{since}, and how often:"
        counts = {p: "deleted" if last[p] is Verb.DELETE else times[p] for p in paths[:MOST_FILES]}
        yield from by_folder(f"{path} ({count})" for path, count in sorted(counts.items()))
    if paths[MOST_FILES:]:
        yield f"- and {len(paths) - MOST_FILES} more"


def _quoted(run: Run) -> str:
    """The command line, which says where it ran. A long one is quoted from the command on."""
    line = shell.without_heredocs(run.line)
    start = line.rfind(" ".join(run.command.words[:2])) if len(line) > COMMAND_CHARS else 0
    return f"`{'… ' * (start > 0)}{inert_line(line[max(0, start) :], COMMAND_CHARS)}`"
