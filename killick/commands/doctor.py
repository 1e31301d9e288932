"""`killick doctor`: what is wrong with the setup, and how to mend it."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from killick import approval
from killick.doctor import Finding, edits, installation, routing, storage
from killick.launch.agents import WORKERS
from killick.launch.ports import Port
from killick.output import json_option, print_json, printable
from killick_core.errors import KillickError
from killick_core.local.files import expanded
from killick_core.local.home import find_home
from killick_core.local.project import current_project
from killick_core.settings import Settings
from killick_core.settings.load import load_settings
from memory.index import runtime

_COLOURS = {"ok": "green", "warning": "yellow", "failure": "red"}


@click.command()
@click.option("--live", is_flag=True, help="Instead, prove a compaction with your own agent.")
@click.option(
    "--with",
    "agent",
    type=click.Choice(list(WORKERS)),
    help="The agent for --live. The default is the first on your PATH.",
)
@click.option("--yes", is_flag=True, help="Run --live without asking.")
@json_option
def doctor(live: bool, agent: str | None, yes: bool, as_json: bool) -> None:
    """Check the setup, and say how to mend what is wrong.

    It changes nothing. It contacts an upstream, with no credentials, only to test your proxy or
    client certificate. The exit code is 1 if a check fails.

    --live runs your agent on a tiny job, at your expense, and asks first. Its report holds nothing
    private.
    """
    if (agent or yes) and not live:
        raise click.UsageError("--with and --yes go with --live.")
    findings = _try_live(agent, yes) if live else list(_examine(find_home()))
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            _show(finding)
    if any(finding.status == "failure" for finding in findings):
        sys.exit(1)


def _try_live(agent: str | None, yes: bool) -> list[Finding]:
    from killick.doctor.live import findings_of
    from killick.doctor.trial import run_trial

    candidates = [agent] if agent else list(WORKERS)
    if not (agent := next(filter(shutil.which, candidates), None)):
        raise KillickError(f"there is no {' or '.join(candidates)} on your PATH")
    if approval.is_an_agents_shell():
        raise KillickError("--live spends the user's money, so they must run it themselves")
    if not yes:
        if not sys.stdin.isatty():
            raise KillickError("--live makes paid calls. Run it in a terminal, or add --yes.")
        click.confirm(
            f"This runs {agent} through Killick, with your login and model, to read six scratch "
            "files.\nIt takes about seven short calls, which you pay for. Go on?",
            abort=True,
            err=True,
        )
    trial = run_trial(find_home(), agent)
    if trial.error:
        click.echo(f"Not part of the report, as it may be private: {trial.error}\n", err=True)
    return findings_of(trial)


def _examine(home: Path) -> Iterator[Finding]:
    about_home = list(storage.check_home(home))
    yield from about_home
    if about_home[0].status == "failure":
        return
    settings = Settings()
    try:
        settings = load_settings(home)
        load_settings(home, current_project())
    except KillickError as error:
        yield Finding("settings", "failure", str(error), "Correct or remove that setting.")
    else:
        yield Finding("settings", "ok", "valid")
    yield from installation.check_installation()
    port = Port(home, settings.server.port)
    yield from routing.check_proxy(port)
    yield from routing.check_upstreams(port, settings)
    yield from routing.check_agents(port, settings)
    yield from edits.check_edits(home)
    yield _check_embeddings(port, settings)
    yield from storage.check_permissions(home)
    yield from storage.check_databases(home)
    yield from storage.check_certificate(home, settings)


def _check_embeddings(port: Port, settings: Settings) -> Finding:
    from memory.index.embedder import FILES, Model, model_folder

    state = (port.health() or {}).get("embeddings") if port.is_ours() else None
    if state == "ready":
        return Finding("embeddings", "ok", "ready")
    if not settings.embeddings.enabled:
        return Finding("embeddings", "ok", "turned off, so recall uses keywords alone")
    if not runtime.is_installed():
        detail = f"recall uses keywords alone: {runtime.MISSING}"
        return Finding("embeddings", "warning", detail, runtime.REMEDY)
    chosen = settings.embeddings.folder
    folder = expanded(chosen) if chosen else model_folder(port.home)
    if not chosen and not all((folder / name).is_file() for name in FILES):
        if state == "loading":
            return Finding("embeddings", "ok", "downloading; recall uses keywords until then")
        remedy = (
            "The proxy fetches it from huggingface.co. Without access, copy the model here and "
            "set embeddings.folder."
        )
        detail = "the model is not downloaded, so recall uses keywords alone"
        return Finding("embeddings", "warning", detail, remedy)
    try:
        Model(folder)
    except Exception as error:  # both native libraries raise their own kinds
        remedy = "Correct embeddings.folder." if chosen else f"Delete {folder} to fetch it again."
        return Finding("embeddings", "failure", f"the model does not load: {error}", remedy)
    return Finding("embeddings", "ok", "the model loads")


def _show(finding: Finding) -> None:
    status = click.style(f"{finding.status:<8}", fg=_COLOURS[finding.status])
    lines = [*printable(finding.detail).splitlines(), *filter(None, [finding.remedy])]
    click.echo(f"{status} {finding.check:<12} " + f"\n{'':22}".join(lines))
