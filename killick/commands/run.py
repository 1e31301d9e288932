"""`killick run`: one command that starts an agent through Killick."""

import os
import secrets
import shlex
import shutil
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import NoReturn

import click
from click.shell_completion import CompletionItem

from killick.launch.agents import LAUNCHERS
from killick.launch.agents.launcher import Invocation
from killick.launch.agents.sdk import launch_program
from killick.launch.agents.wiring import Wiring, loopback_exemption
from killick.launch.foreground import run_in_foreground
from killick.launch.leases import Running
from killick.launch.networks import network_for_run
from killick.launch.ports import Port
from killick.launch.proxies import leased_proxy
from killick.output import printable, styled
from killick_core.agents import agent_named
from killick_core.errors import KillickError
from killick_core.local.home import find_home, has_room
from killick_core.local.launches import Launch, prune_launches
from killick_core.local.network import Network
from killick_core.local.project import Project, current_project, project_at
from killick_core.settings import Settings
from killick_core.settings.capture import AGENTS as CAPTURED
from killick_core.settings.load import load_settings
from memory.index import runtime


class CannotRun(click.ClickException):
    exit_code = 126  # as a shell answers


class NotFound(click.ClickException):
    exit_code = 127


def _complete_agent(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(name) for name in LAUNCHERS if name.startswith(typed)]


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--private", is_flag=True, help="Recall memories, but learn none from this run.")
@click.argument("program", metavar="AGENT", shell_complete=_complete_agent)
@click.argument("arguments", metavar="[ARGS]...", nargs=-1, type=click.Path(readable=False))
def run(private: bool, program: str, arguments: tuple[str, ...]) -> None:
    """Run an agent through Killick, and print a receipt when it exits.

    AGENT is claude, codex, gemini, opencode, aider, or any program that uses the Anthropic,
    OpenAI or Google SDK. Everything after it is passed on. Your login, your settings files and
    any base URL that you use stay as they are.

    \b
    Examples:
      killick run claude
      killick run codex exec "fix the tests"
      killick run -- python my_agent.py
    """
    executable = _locate(program)
    agent = LAUNCHERS.get(Path(program).stem)
    home = find_home()
    settings = load_settings(home)
    chosen = agent.project_dir(arguments) if agent else None
    project = project_at(chosen) if chosen else current_project()
    load_settings(home, project)  # a fault there is easier to read now than under the agent's UI
    private = private or os.environ.get("KILLICK_PRIVATE") == "1"
    if not has_room(home):
        _go_direct(home, settings, private, [executable, *arguments])
    launch = Launch(str(project.root), run=secrets.token_hex(6), private=private)
    own = agent.network(arguments) if agent else Network.of(os.environ)

    with (
        _pruning(home, settings),
        leased_proxy(home, settings, launch.run) as port,
        network_for_run(port, settings, own) as network,
    ):
        wiring = Wiring(home, port.number, replace(launch, network=network))
        if agent:
            invocation = agent.launch(wiring, arguments, port.scratch(launch.run))
        else:
            invocation = launch_program(wiring, arguments)
        if private and invocation.direct and agent and agent.name in CAPTURED:
            raise KillickError(
                f"{invocation.direct}. Killick cannot keep private a session that it does not "
                "see, so nothing was started. To keep this folder's transcripts out, add it to "
                "capture.exclude and run without --private."
            )
        if invocation.warning:
            _say(invocation.warning)
        _mention_shared_knowledge(home, project)
        if port.ignores_our_settings():
            _say(f"the proxy on port {port.number} started without your KILLICK_ variables")
        if settings.embeddings.enabled and not runtime.is_installed():
            _say(f"recall uses keywords alone: {runtime.MISSING}. {runtime.REMEDY}")
        code = _run(executable, invocation, wiring)
        _print_receipt(port, settings, launch, program)
    sys.exit(code)


def _go_direct(home: Path, settings: Settings, private: bool, command: list[str]) -> NoReturn:
    """A launch is a file, so none can be made. The agent must start all the same."""
    cause = f"the disk that holds {home} is full or read-only"
    if private:
        raise KillickError(f"{cause}, so Killick cannot keep this session private")
    if settings.upstreams != Settings().upstreams:  # a gateway's key must not reach the provider
        raise KillickError(f"{cause}, and going direct would bypass your [upstreams]")
    _say(f"{cause}, so this session goes direct")
    sys.exit(run_in_foreground(command, os.environ))


@contextmanager
def _pruning(home: Path, settings: Settings) -> Iterator[None]:
    """Afterwards, since this run's own record may hold a base URL's password."""
    try:
        yield
    finally:
        with suppress(OSError):  # the exit code stays the agent's
            expired = time.time() - settings.retention.days * 86400
            prune_launches(home, before=expired, running=Running(home))


def _mention_shared_knowledge(home: Path, project: Project) -> None:
    """Only what has come since the project's last session, so it is said once."""
    if not (project.root / ".killick" / "knowledge").is_dir():
        return
    from memory.sharing.share import unsynced
    from receipts.ledger import Ledger
    from receipts.reading import latest_calls

    with suppress(KillickError, OSError):  # the agent starts all the same
        last_session = max(latest_calls(Ledger(home), project.id).values(), default=0)
        if count := unsynced(home, project, since=last_session):
            _say(
                f"your team has committed {count} item{'s' * (count > 1)} to .killick/knowledge. "
                "`killick sync` imports that, and `killick review` lets you accept it."
            )


def _run(executable: str, invocation: Invocation, wiring: Wiring) -> int:
    environment = {**os.environ, **loopback_exemption(), **wiring.variables()}
    if not shutil.which("killick"):  # markers tell the model to run it
        environment["PATH"] = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    try:
        command = [executable, *invocation.arguments]
        return run_in_foreground(command, environment | invocation.variables)
    except OSError as error:
        raise CannotRun(f"cannot run {executable}: {error.strerror}") from error


def _locate(program: str) -> str:
    if executable := shutil.which(program):
        return executable
    if program in LAUNCHERS:
        raise NotFound(f"{program} is not on your PATH. To get it: {LAUNCHERS[program].package}")
    if Path(program).is_file():
        raise CannotRun(f"{program} is not an executable on your PATH. Name its interpreter first.")
    close = get_close_matches(program, LAUNCHERS, n=1)
    raise NotFound(
        f"there is no command {program!r}." + (f" Did you mean {close[0]}?" if close else "")
    )


def _print_receipt(port: Port, settings: Settings, launch: Launch, program: str) -> None:
    """Whatever goes wrong here, the exit code stays the agent's."""
    from receipts.reading import Scope
    from receipts.render import as_text
    from receipts.report import receipt_for

    with suppress(KeyboardInterrupt), _ignoring_closed_stderr():  # the user may not wait
        try:
            port.wait_until_recorded()
            if receipt := receipt_for(port.home, settings, Scope(run=launch.run)):
                click.echo(f"\n{as_text(receipt, styled)}", err=True)
                if command := _resume_command(port.home, launch, program):
                    click.echo(f"\nTo resume through Killick:\n  {command}", err=True)
            else:
                _say("no model call passed through Killick")
        except KillickError as error:
            _say(f"no receipt: {error}")


def _resume_command(home: Path, launch: Launch, program: str) -> str | None:
    """The agent prints one of its own, which would go direct."""
    from receipts.ledger import Ledger

    form = agent_named(Path(program).stem).resume_arguments
    with closing(Ledger(home)) as ledger:
        if not form or not (session := ledger.session_of_run(launch.run)):
            return None
    words = ["killick", "run", *["--private"] * launch.private, program]
    return printable(shlex.join(words + [word.format(session) for word in form]))


def _say(message: str) -> None:
    with _ignoring_closed_stderr():
        click.echo(f"killick: {message}", err=True)


@contextmanager
def _ignoring_closed_stderr() -> Iterator[None]:
    try:
        yield
    except OSError:
        # Python would try the unwritten text again as it exits, and change the exit code to 120.
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
