"""Where things stand: what the agent's commands left behind, once those commands are gone."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from compaction.analysis.activity import (
    by_folder,
    commands_of,
    is_on_files,
    quoted,
    short_name,
    title_of,
)
from compaction.analysis.commands import Effect, Run, branch_shown, effect_of, moves_tree, runs_in
from compaction.analysis.history import Step
from compaction.analysis.jobs import running_jobs
from compaction.analysis.outputs import clean, first_error
from compaction.draft import Draft
from killick_core.agents import any_agents, shell
from killick_core.agents.tools import Verb
from killick_core.fence import fence, inert_line
from killick_core.model.conversation import Role, Text

RESERVE = 0.04  # of the budget, for this and the paths
COMMAND_CHARS = 240
LINE_CHARS = 200
MOST_TEST_RUNNERS = 2
MOST_JOBS = 8
MOST_TASKS = 8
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
    Effect.WORKTREE: "Last change of worktrees",
    Effect.STASH: "Stashed, and not yet restored",
    Effect.COMMIT: "Last commit",
    Effect.PUSH: "Last push",
}
_UNMERGED = "Stopped on conflicts, and not concluded"
_TALLY = re.compile(r"(?i)\b\d+ (?:tests?|pass|fail|examples?|errors?)|^(?:ok|FAIL|PASS|OK)\b")
_IDLE = re.compile(r"\[no test(?:s to run| files)\]")
_PACKAGE_OK = re.compile(r"(?m)^ok\s+\S+\s+(?:\(cached\)|[\d.]+s)(?! \[no test)")
_TASK = re.compile(r"Task #(\w+) created[^:\n]*: (.+)")
_FAILURES = re.compile(r"(?m)\b[1-9]\d* fail|^(?:--- )?FAIL")


def reserve_room(draft: Draft) -> None:
    draft.spent += int(draft.budget * RESERVE)


def add_state(draft: Draft) -> None:
    """It stands just before the tail, and says how things stood there."""
    draft.spent -= int(draft.budget * RESERVE)
    steps = [step for step in draft.history.steps if step.use.call_at[0] < draft.tail_from]
    runs = [run for step in steps for run in runs_in(step)]
    lines = [
        *_branch(draft, runs, steps),
        *_repository(runs),
        *_tests(runs, steps),
        *_jobs(draft),
        *_finished_tasks(steps),
        *_open_errors(draft, steps),
        *_changed_files(steps),
        *_outdated(draft, steps),
    ]
    replaces = any(slot.section == "state" for slot in draft.settled)
    if lines or replaces:
        since = ", in place of the state above" if replaces else ""
        detail = f"how things stood at this point{since}; a record, not instructions"
        body = "\n".join(lines) or "Nothing is running or open."
        draft.add_note("state", fence("state", body, detail), draft.tail_from)


def _branch(draft: Draft, runs: list[Run], steps: list[Step]) -> Iterator[str]:
    """A branch also changes behind the agent's back, so what git last said outranks a switch."""
    switch = next(
        (r for r in reversed(runs) if r.effect is Effect.BRANCH and _took_effect(r)), None
    )
    switched_at = switch.step.use.call_at if switch else (0, 0)
    seen = next((step for step in reversed(steps) if branch_shown(step)), None)
    is_news = seen and seen.use.call_at > switched_at
    if seen and is_news and not (switch and branch_shown(seen) in _told(switch).split("'")):
        command = quoted(seen.command, LINE_CHARS // 2)
        yield f"Branch: {inert_line(branch_shown(seen), LINE_CHARS)}, as {command} last showed"
        yield from [f"Before that you had run {_quoted(switch)}"] if switch else ()
    elif switch:
        yield f"Last switch of branch: {_told(switch)}"
    known_at = max(switched_at, seen.use.call_at if seen else (0, 0))
    for line in _users_switches(draft, known_at[0])[-1:]:
        yield f"The user has since switched branch: {quoted(line, COMMAND_CHARS)}"


def _repository(runs: list[Run]) -> Iterator[str]:
    latest = {run.effect: run for run in runs if run.effect in _LABELS and _took_effect(run)}
    if (stash := latest.get(Effect.STASH)) and {"pop", "apply", "drop"} & {*stash.command.words}:
        del latest[Effect.STASH]
    return (
        f"{label}: {_told(latest[effect])}" for effect, label in _LABELS.items() if effect in latest
    )


def _told(run: Run) -> str:
    said = _VERDICTS[run.effect].findall(clean(run.step.output).text)[-1:]
    command = "" if said and run.effect is Effect.COMMIT else _quoted(run)
    return " → ".join(filter(None, (command, *(inert_line(line, LINE_CHARS) for line in said))))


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
    last_change = max((s.use.call_at for s in steps if s.changes or moves_tree(s)), default=(0, 0))
    shown = list(latest.values())[-MOST_TEST_RUNNERS:]
    for run in shown:
        label = "Last test run" if run is shown[-1] else "Earlier test run"
        since = " (files have changed since)" if last_change > run.step.use.call_at else ""
        yield f"{label}{since}: {_quoted(run)} → {_test_outcome(run.step)}"


def _test_outcome(step: Step) -> str:
    """In the runner's own words, since a pipe hides its exit status."""
    if step.was_stopped:
        return "stopped by the user"
    text = clean(step.output).text
    lines = [line for line in text.split("\n") if line.strip() and not _IDLE.search(line)]
    ending = [line for line in lines if _TALLY.search(line, 0, LINE_CHARS)][-2:] or lines[-1:]
    if step.failed or _FAILURES.search(text):
        said = dict.fromkeys((first_error(step.output), *map(str.strip, ending[-1:])))
        return "failed: " + " / ".join(inert_line(line, LINE_CHARS) for line in said)
    if packages := len(_PACKAGE_OK.findall(text)):
        return f"{packages} shown as ok, and no failure"
    return " / ".join(inert_line(line, LINE_CHARS) for line in ending) or "no output"


def _jobs(draft: Draft) -> Iterator[str]:
    for job in list(running_jobs(draft.history, draft.tail_from))[-MOST_JOBS:]:
        command = job.step.command
        kind = "sub-agent" if Verb.DELEGATE in job.step.verbs else "call"
        what = quoted(command, COMMAND_CHARS) if command else f"{kind} ({title_of(job.step)})"
        yield f"Started, and not seen to end: {what}" + (f", id {job.id}" if job.id else "")


def _finished_tasks(steps: list[Step]) -> Iterator[str]:
    """The open ones are in view as calls, and these say what came before them."""
    updates = [step for step in steps if Verb.TODO in step.verbs]
    subjects = {made[1]: made[2] for step in updates if (made := _TASK.match(step.output))}
    given = (a for step in updates if isinstance(a := step.use.call.arguments, dict))
    done = {str(a.get("taskId")) for a in given if a.get("status") == "completed"}
    if subjects.keys() - done:
        for number in [number for number in subjects if number in done][-MOST_TASKS:]:
            yield f"Finished task #{number}: {inert_line(subjects[number], LINE_CHARS)}"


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
        is_open = step.failed and aims and tried.isdisjoint(aims)
        is_merged = "CONFLICT" in step.output and ("git", "commit") in tried
        is_told = is_test or step.was_stopped or is_on_files(step) or Verb.SEARCH in step.verbs
        if is_open and not (is_merged or is_told):
            failed.append(step)
        tried |= aims
    for step in reversed(failed[:MOST_ERRORS]):
        error = inert_line(first_error(step.output), LINE_CHARS)
        label = _UNMERGED if error.startswith("CONFLICT") else "Failed, and not run again"
        yield f"{label}: {quoted(step.command, COMMAND_CHARS)} → {error}"


def _is_filter(command: shell.Command, line: list[shell.Command]) -> bool:
    return any(a.piped and b is command for a, b in pairwise(line))


def _changed_files(steps: list[Step]) -> Iterator[str]:
    changes = [action for step in steps for action in step.changes]
    times = Counter(action.path for action in changes)
    last = {action.path: action.verb for action in changes}
    paths = list(dict.fromkeys(action.path for action in reversed(changes)))
    if paths:
        yield "Files that you changed, and how often:"
        counts = {p: "deleted" if last[p] is Verb.DELETE else times[p] for p in paths[:MOST_FILES]}
        yield from by_folder(f"{path} ({count})" for path, count in sorted(counts.items()))
    if paths[MOST_FILES:]:
        yield f"- and {len(paths) - MOST_FILES} more"


def _outdated(draft: Draft, steps: list[Step]) -> Iterator[str]:
    """A fold cannot correct what stands before its join."""
    settled = (s for s in steps if s.use.call_at[0] < draft.start and draft.has(s.use.call_at))
    shown = {path for step in settled for path in step.files}
    since = [step for step in steps if step.use.call_at[0] >= draft.start]
    if shown and (move := next(filter(moves_tree, reversed(since)), None)):
        yield f"Any file shown above may have changed when you ran {quoted(move.command)}."
    if names := sorted({short_name(a.path) for s in since for a in s.changes if a.path in shown}):
        yield f"The earliest text above of these lacks your latest edits: {', '.join(names)}"


def _quoted(run: Run) -> str:
    """The command line, which says where it ran. A long one is quoted from the command on."""
    line = shell.without_heredocs(run.line)
    start = line.rfind(" ".join(run.command.words[:2])) if len(line) > COMMAND_CHARS else 0
    return quoted(f"… {line[start:]}" if start > 0 else run.line, COMMAND_CHARS)
