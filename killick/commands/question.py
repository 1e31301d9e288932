"""`killick question`: what is still undecided, shown to agents before they write."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from killick.approval import approval_options, with_approval
from killick.output import json_option, print_json, printable
from killick_core.errors import KillickError
from killick_core.local.home import find_home
from killick_core.local.project import Project, current_project
from memory.knowledge.paths import in_project
from memory.knowledge.questions import Questions
from memory.knowledge.store import KnowledgeStore
from memory.knowledge.trust import Act, TrustRecord
from memory.store.memories import MemoryStore, clean


@click.group()
def question() -> None:
    """Keep track of open questions. Anyone may open one; only you can settle it."""


@question.command("open")
@click.argument("text")
@click.option("--about", metavar="ID", multiple=True, help="A rule or decision it concerns.")
@click.option("--file", "files", metavar="PATH", multiple=True, help="A file it concerns.")
def open_question(text: str, about: tuple[str, ...], files: tuple[str, ...]) -> None:
    """Open a question, and print its id."""
    project, memories = current_project(), MemoryStore(find_home())
    ids = [memories.get(project.id, memory_id).id for memory_id in about]
    click.echo(_questions(project).open(clean(text), ids, [_path(project, f) for f in files]))
    if not about and not files:
        click.echo("Agents are shown it only if it has an --about or a --file.", err=True)


@question.command("list")
@click.option("--all", "settled_too", is_flag=True, help="Include answered and closed ones.")
@json_option
def list_questions(settled_too: bool, as_json: bool) -> None:
    """List the project's open questions, newest first."""
    found = _questions(current_project()).listed(settled_too=settled_too)
    if as_json:
        print_json(list(map(asdict, found)))
        return
    for each in found:
        lines = [f"{each.id}  {each.status:8}  {each.text}"]
        if subjects := each.memories + each.files:
            lines.append(f"    about: {', '.join(subjects)}")
        if each.settled_by:
            lines.append(f"    {each.settled_by}: {each.answer or 'closed without an answer'}")
        click.echo(printable("\n".join(lines)))
    if not found:
        click.echo("No questions." if settled_too else "No open questions.")


@question.command()
@click.argument("question_id", metavar="ID")
@click.argument("text")
@approval_options
def answer(question_id: str, text: str, **approving: Any) -> None:
    """Answer a question, for good."""
    if not text.strip():
        raise KillickError("the answer is empty. `killick question close` needs none.")
    _settle(question_id, clean(text), approving)


@question.command()
@click.argument("question_id", metavar="ID")
@approval_options
def close(question_id: str, **approving: Any) -> None:
    """Close a question without an answer, for good."""
    _settle(question_id, "", approving)


def _settle(question_id: str, answer: str, approving: dict[str, Any]) -> None:
    project = current_project()
    questions = _questions(project)
    asked = questions.get_open(question_id)

    def settle(record: TrustRecord) -> str:
        questions.settle(asked.id, answer, record.who)
        return f"{'Answered' if answer else 'Closed'} {asked.id}."

    act = Act(project.id, "answer" if answer else "close", asked.id, answer)
    summary = f"{act.action.title()} {asked.id}: {asked.text}\n{answer}".strip()
    with_approval(project, act, summary, settle, **approving)


def _questions(project: Project) -> Questions:
    return Questions(KnowledgeStore(find_home()), project.id)


def _path(project: Project, given: str) -> str:
    path = in_project(project, given, str(Path.cwd())) or in_project(project, given)
    if path and os.path.isdir(project.root / path):  # noqa: PTH112 (Path.is_dir may raise)
        raise KillickError(f"{given} is a folder. Give a --file for each file in question.")
    if path:
        return path
    raise KillickError(f"{given} is not a file of the project at {project.root}")
