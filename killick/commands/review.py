"""`killick review`: a person's word on a memory, and the record of it."""

import time
from dataclasses import asdict
from typing import Any

import click

from killick.approval import approval_options, with_approval
from killick.output import json_option, local_time, print_json, printable
from killick_core.fence import one_line
from killick_core.local.home import find_home
from killick_core.local.project import Project, current_project
from memory.knowledge.reviews import apply_review
from memory.knowledge.trust import Act, TrustLog, TrustRecord
from memory.store.memories import MemoryStore, check_succession


@click.command()
@click.argument("memory_id", metavar="[ID]", required=False)
@click.option("--approve", is_flag=True, help="Accept it. It is no longer UNREVIEWED.")
@click.option("--dispute", is_flag=True, help="Record that you doubt it. Its rank is unchanged.")
@click.option("--verify", is_flag=True, help="Say that it still holds. STALE follows in 180 days.")
@click.option("--supersede", metavar="NEW_ID", help="Stop showing it, in favour of another.")
@click.option("--restore", is_flag=True, help="Undo its supersession.")
@click.option("--log", is_flag=True, help="List all of the project's past reviews.")
@approval_options
@json_option
def review(
    memory_id: str | None,
    supersede: str | None,
    log: bool,
    as_json: bool,
    note: str,
    grant: bool,
    approval: str | None,
    **flags: bool,
) -> None:
    """Approve, dispute, verify or supersede a memory. That needs your approval, at a terminal.

    With no action, show a memory's past reviews, or with no ID, what is UNREVIEWED or STALE,
    or DOUBTED by an agent that asked to forget it.
    """
    project = current_project()
    chosen = [name for name, given in (flags | {"supersede": bool(supersede)}).items() if given]
    if not chosen and not (note or grant or approval):
        if memory_id or log:
            _list_records(project, memory_id, as_json)
        else:
            _list_waiting(project, as_json)
    elif len(chosen) != 1 or not memory_id:
        raise click.UsageError(
            "Give an ID and one of --approve, --dispute, --verify, --supersede or --restore."
        )
    else:
        act = Act(project.id, chosen[0], memory_id, supersede or "")
        _act(project, act, {"note": note, "grant": grant, "approval": approval})


def _act(project: Project, act: Act, approving: dict[str, Any]) -> None:
    store = MemoryStore(find_home())
    memory = store.get(project.id, act.target)
    successor = store.get(project.id, act.detail) if act.detail else None

    def apply(record: TrustRecord) -> str:
        apply_review(store, record, memory, successor)
        return f"Recorded: {_line(record)}"

    summary = f"{act.action.title()} {memory.id}: {memory.text}"
    if successor:
        check_succession(memory, successor)  # before anyone is asked to approve
        summary += f"\nIn favour of {successor.id}: {successor.text}"
    with_approval(project, act, summary, apply, **approving)


def _list_waiting(project: Project, as_json: bool) -> None:
    now = time.time()
    store = MemoryStore(find_home())
    flagged = ((m, m.flags(now)) for m in store.memories(project.id))
    waiting = [(m, flags) for m, flags in flagged if {"STALE", "UNREVIEWED"}.intersection(flags)]
    waiting += [(memory, ("DOUBTED",)) for memory in store.doubted(project.id)]
    if as_json:
        print_json([{"id": m.id, "text": m.text, "flags": flags} for m, flags in waiting])
    else:
        lines = (f"{m.id}  {' '.join(flags)}  {one_line(m.text, 200)}" for m, flags in waiting)
        click.echo(printable("\n".join(lines) or "Nothing is waiting for review."))


def _list_records(project: Project, target: str | None, as_json: bool) -> None:
    records = TrustLog(find_home()).records(project.id, target)
    if target and not records:
        MemoryStore(find_home()).get(project.id, target)  # a mistyped id is an error
    if as_json:
        print_json(list(map(asdict, records)))
    else:
        click.echo(printable("\n".join(map(_line, records)) or "Nothing has been reviewed."))


def _line(record: TrustRecord) -> str:
    when = local_time(record.at)
    what = " ".join(
        filter(None, (record.action, record.target, record.detail and f"-> {record.detail}"))
    )
    how = f"{record.how}, session {record.session}" if record.session else record.how
    return f"{when}  {what}  by {record.who} ({how})" + (f": {record.note}" if record.note else "")
