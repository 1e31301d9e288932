"""`killick learn`."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import click

from killick import approval
from killick.launch.agents import ASKERS
from killick.output import json_option, print_json, printable_line, progress_bar
from killick.studying import Student, StudyTotals, sole_student
from killick_core.errors import KillickError
from killick_core.fence import CHARACTERS_PER_TOKEN, clip
from killick_core.local.home import find_home
from killick_core.local.project import Project, current_project
from killick_core.settings import Settings
from killick_core.settings.load import load_settings
from killick_core.settings.model import ENDPOINT
from memory.capture.ingest import ingest
from memory.capture.store import CaptureStore
from memory.learn import study
from memory.learn.learning import FOR_EVERY_PROJECT
from memory.learn.study import Batch
from memory.store.memories import MemoryStore
from memory.store.records import Memory
from receipts.wording import counted, tokens


@click.command()
@click.option(
    "--with",
    "reader",
    type=click.Choice([*ASKERS, ENDPOINT]),
    help="Ask your own agent, headless and without tools. The default is model.url.",
)
@click.option("--yes", is_flag=True, help="Accept every proposal without asking.")
@click.option("--dry-run", is_flag=True, help="Say how much there is to read, and call no model.")
@json_option
def learn(reader: str | None, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Have a model read this project's past sessions, and propose rules from what you typed.

    Each session is read once. What you do not accept or reject now waits in `killick review`.
    """
    if yes and approval.is_an_agents_shell():
        raise KillickError("--yes gives the user's approval, which an agent's shell cannot")
    home, project = find_home(), current_project()
    settings = load_settings(home, project)
    with closing(MemoryStore(home)) as store:
        if dry_run:
            return _forecast(_batches(home, settings, store, project), as_json)
        student = Student(home, settings, reader or settings.model.learn_with or ENDPOINT)
        with sole_student(home):
            _read(student, _batches(home, settings, store, project), store, project)
        proposals = study.waiting(store, project.id)
        if not as_json:
            _show(student.tally, proposals)
        if yes:
            approval.approve_all(project, store, proposals, "--yes")
        elif proposals and not as_json and approval.a_person_is_here():
            _decide(store, project, proposals)
        elif proposals and not as_json:
            click.echo("They wait for you: run this in a terminal, or add --yes.")
    if as_json:
        print_json(asdict(student.tally) | {"proposals": [_as_json(m, yes) for m in proposals]})
    return None


def _batches(home: Path, settings: Settings, store: MemoryStore, project: Project) -> list[Batch]:
    with progress_bar("Looking for transcripts") as progress:
        ingest(home, settings, project=project, progress=progress)
    captured = CaptureStore(home)
    return study.unstudied(captured, store, project.id, captured.sessions(project.id))


def _forecast(batches: Sequence[Batch], as_json: bool) -> None:
    prompts = sum(len(batch.passages) for batch in batches)
    size = sum(len(study.INSTRUCTIONS + b.question) for b in batches) // CHARACTERS_PER_TOKEN
    if as_json:
        print_json({"prompts": prompts, "calls": len(batches), "input_tokens": size})
    else:
        calls = counted(len(batches), "call")
        click.echo(
            f"{counted(prompts, 'prompt')} to read, in {calls}: about {tokens(size)} tokens."
        )


def _read(student: Student, batches: Sequence[Batch], store: MemoryStore, project: Project) -> None:
    try:
        with progress_bar("Reading") as progress:
            for done, batch in enumerate(batches):
                progress(str(student.tally) if done else "Reading", done, len(batches))
                student.read(store, project.id, batch)
    except KillickError as error:
        kept = f"\n{student.tally}. Run it again to go on from there." * bool(student.tally.prompts)
        raise KillickError(f"{error}{kept}") from error


def _show(tally: StudyTotals, proposals: Sequence[Memory]) -> None:
    click.echo(f"{tally}." if tally.calls else "There is nothing new to read.")
    for number, memory in enumerate(proposals, 1):
        scope = "every project" if FOR_EVERY_PROJECT in memory.tags else "this project"
        click.echo(f"\n{number:3}. {printable_line(memory.text)}")
        said = printable_line(clip(memory.quote, 300))
        click.secho(f"     {memory.id}, {memory.kind} for {scope}. You said: “{said}”", dim=True)
    click.echo(f"\n{counted(len(proposals), 'proposal')}.")


def _decide(store: MemoryStore, project: Project, proposals: Sequence[Memory]) -> None:
    def chosen(reply: str) -> set[int] | None:
        everything = set(range(1, len(proposals) + 1))
        reply = reply.strip().lower()
        if reply in ("later", "none"):
            return None if reply == "later" else set()
        numbers = set(map(int, re.findall(r"\d+", reply)))
        if not re.fullmatch(r"all|(all but )?\d[\d, ]*", reply) or numbers - everything:
            raise click.BadParameter(
                f"give numbers from 1 to {len(proposals)}, or one of the words"
            )
        return everything - numbers if reply.startswith("all") else numbers

    question = "Accept which? (all, all but 2 5, 1 3, none, later)"
    if (numbers := click.prompt(question, "later", value_proc=chosen)) is None:
        return
    accepted = [memory for number, memory in enumerate(proposals, 1) if number in numbers]
    approval.approve_all(project, store, accepted, "terminal")
    for memory in proposals:
        if memory not in accepted:
            store.forget(memory)
    click.echo(f"Accepted {len(accepted)}, and erased {len(proposals) - len(accepted)}.")


def _as_json(memory: Memory, accepted: bool) -> dict[str, object]:
    scope = "user" if FOR_EVERY_PROJECT in memory.tags else "project"
    told = {name: getattr(memory, name) for name in ("id", "text", "kind", "quote", "session")}
    return told | {"scope": scope, "accepted": accepted}
