"""`killick memory add`, `edit`, `forget`, `pin` and `feedback`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from killick.commands.memory.workspace import open_workspace, user_option
from killick.output import json_option, print_json, printable_line
from memory.learn.by_hand import reworded, save_edit, wording_of, written
from memory.learn.learning import remember
from memory.store import interchange
from memory.store.records import KINDS, SEVERITIES, Memory, Rule

Command = Callable[..., None]


def describing_options(command: Command) -> Command:
    kinds = [kind for kind in KINDS if kind not in ("context", "rule")]
    options = (
        click.option("--kind", type=click.Choice(kinds), help="Otherwise told from the wording."),
        click.option("--deliberate/--no-deliberate", default=None, help="It is so on purpose."),
        click.option("--when", "trigger", help="Make it a rule, with this trigger."),
        click.option("--severity", type=click.Choice(SEVERITIES), help="A rule's severity."),
        click.option("--mandatory/--no-mandatory", default=None, help="Always show the rule."),
        click.option("--why", "rationale", help="A rule's rationale."),
        click.option("--bad", "bad_example", help="An example that breaks the rule."),
        click.option("--good", "good_example", help="An example that keeps it."),
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("text", nargs=-1, required=True)
@user_option
@describing_options
@json_option
def add(text: tuple[str, ...], user_wide: bool, as_json: bool, **options: Any) -> None:
    """Remember TEXT for as long as the project lasts."""
    workspace = open_workspace()
    said = " ".join(text)
    blank = written(said, None if user_wide else workspace.project)
    described = _described(blank, said, **options)
    result = remember(workspace.store, described, workspace.settings.memory)
    if as_json:
        print_json(interchange.as_json(result.memory))
        return
    verb = "Already remembered as" if result.merged else "Remembered as"
    _say(f"{verb} {result.memory.id}: {result.memory.text}")
    for old in result.superseded:
        _say(f"It supersedes {old.id}: {old.text}")


@click.command()
@click.argument("id")
@click.argument("text", nargs=-1)
@describing_options
def edit(id: str, text: tuple[str, ...], **options: Any) -> None:
    """Change a memory's TEXT, or a rule's statement. With no changes given, open an editor."""
    workspace = open_workspace()
    memory = workspace.store.get(workspace.project, id)
    said = " ".join(text) if text else wording_of(memory)
    if not text and all(value is None for value in options.values()):
        said = click.edit(said) or said
    saved = save_edit(workspace.store, memory, _described(memory, said.strip(), **options))
    _say(f"{'Unchanged' if saved is memory else 'Changed'} {id}: {saved.text}")


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
def forget(ids: tuple[str, ...]) -> None:
    """Erase memories for good."""
    workspace = open_workspace()
    for memory in [workspace.store.get(workspace.project, id) for id in dict.fromkeys(ids)]:
        restored = workspace.store.erase(memory)
        _say(f"Forgot {memory.id}.")
        for old in restored:
            if old.id not in ids:
                _say(f"{old.id}, which it superseded, stands again: {old.text}")


@click.command()
@click.argument("id")
@click.option("--undo", is_flag=True, help="Let it decay again.")
def pin(id: str, undo: bool) -> None:
    """Keep a memory at full relevance."""
    workspace = open_workspace()
    workspace.store.update(workspace.store.get(workspace.project, id), pinned=not undo)
    _say(f"{'Unpinned' if undo else 'Pinned'} {id}.")


@click.command()
@click.argument("id")
@click.argument("verdict", type=click.Choice(["helpful", "unhelpful"]))
def feedback(id: str, verdict: str) -> None:
    """Raise or lower a memory's rank."""
    workspace = open_workspace()
    workspace.store.rate(workspace.store.get(workspace.project, id), helpful=verdict == "helpful")
    _say(f"Marked {id} as {verdict}.")


def _say(message: str) -> None:
    click.echo(printable_line(message))


def _described(
    memory: Memory, said: str, kind: str | None, deliberate: bool | None, **of_rule: Any
) -> Memory:
    if not said.strip():
        raise click.UsageError("A memory needs some text.")
    if deliberate is not None:
        memory = replace(memory, deliberate=deliberate)
    given = {name: value for name, value in of_rule.items() if value is not None}
    if not given and not memory.rule:
        return replace(memory, text=said, kind=kind or memory.kind)
    if kind:
        raise click.UsageError("A rule has no --kind.")
    if not memory.rule and not given.get("trigger") and not given.get("mandatory"):
        raise click.UsageError("A rule needs --when or --mandatory.")
    rule = replace(memory.rule or Rule("Always.", said), **given)
    return reworded(replace(memory, kind="rule", rule=rule, lasting=True), said)


COMMANDS = (add, edit, forget, pin, feedback)
