"""Getting a person's approval for an action: at their terminal, or handed on as a secret."""

import getpass
import os
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from killick.output import printable
from killick_core.agents import all_agents
from killick_core.errors import KillickError
from killick_core.local.home import find_home
from killick_core.local.project import Project
from memory.knowledge.git import git
from memory.knowledge.trust import APPROVAL_SECONDS, REVIEW_IN_DASHBOARD, Act, TrustLog, TrustRecord
from memory.learn.learning import accept
from memory.store.memories import MemoryStore, clean
from memory.store.records import Memory

F = TypeVar("F", bound=Callable[..., object])

# Some agents give their commands a terminal, but they all announce themselves.
_AGENT_SHELL = all_agents(lambda agent: agent.shell_variables)
_AGENT_SESSION = all_agents(lambda agent: agent.session_variables)


def approval_options(command: F) -> F:
    note = click.option("--note", default="", metavar="TEXT", help="Keep this with the record.")
    grant = click.option(
        "--grant", is_flag=True, help="Only print an approval, for an agent to do this once."
    )
    approval = click.option("--approval", metavar="CODE", help="Use an approval from --grant.")
    return note(grant(approval(command)))


def with_approval(
    project: Project,
    act: Act,
    summary: str,
    work: Callable[[TrustRecord], str],
    *,
    note: str,
    grant: bool,
    approval: str | None,
) -> None:
    """Do `work` once it is approved, and print what it returns."""
    if grant and approval:
        raise click.UsageError("--grant issues an approval and --approval spends one: give one.")
    log = TrustLog(find_home())
    if approval is None:
        _confirm(summary)
        approval = log.issue(act, _identity(project), "approval" if grant else "terminal")
    if grant:
        click.echo(f"Good once, for {APPROVAL_SECONDS // 60} minutes, in place of --grant:")
        click.echo(f"--approval {approval}")
        return
    session = next(filter(None, map(os.environ.get, _AGENT_SESSION)), "")
    with log.claim(act, approval, session=session, note=clean(note)) as record:
        done = work(record)
    click.echo(printable(done))


def approve_all(project: Project, store: MemoryStore, memories: Sequence[Memory], how: str) -> None:
    """Accept memories that the user has already agreed to, each with its record."""
    log, who = TrustLog(find_home()), _identity(project)
    for memory in memories:
        act = Act(project.id, "approve", memory.id)
        with log.claim(act, log.issue(act, who, how)):
            accept(store, memory)


def dashboard_approval(project: Project) -> str:
    """A code that lets one browser tab review memories. Only a person at a terminal gets one."""
    if not a_person_is_here():
        return ""
    return TrustLog(find_home()).issue(REVIEW_IN_DASHBOARD, _identity(project), "terminal")


def _confirm(summary: str) -> None:
    if not a_person_is_here():
        raise KillickError(
            "this needs the user's approval, which cannot be given from a script or an agent's "
            "shell. Ask them to run this command in their own terminal, or to add --grant there "
            "and give you the --approval that it prints."
        )
    click.echo(printable(summary))
    click.confirm("Do you approve?", abort=True)


def a_person_is_here() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and not is_an_agents_shell()


def is_an_agents_shell() -> bool:
    return any(map(os.getenv, _AGENT_SHELL))


def _identity(project: Project) -> str:
    name, email = (git(project.root, "config", f"user.{key}").strip() for key in ("name", "email"))
    return f"{name} <{email}>" if name and email else name or email or getpass.getuser()
