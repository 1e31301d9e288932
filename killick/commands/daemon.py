"""`killick daemon`."""

import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta
from pathlib import Path

import click
from filelock import FileLock, Timeout

from killick.daemon import services
from killick.launch.ports import KILLICK
from killick.options import port_option, upstream_option
from killick.output import json_option, print_json, printable
from killick_core.errors import KillickError
from killick_core.local.home import find_home, has_room, private_folder
from killick_core.local.launches import has_credential
from killick_core.settings.capture import AGENTS
from killick_core.settings.load import load_settings
from memory.capture.inbox import log_file
from memory.capture.presence import poke

STOP_SECONDS = 30


@click.group(invoke_without_command=True)
@port_option
@upstream_option
@click.pass_context
def daemon(context: click.Context, port: int | None, upstream: str | None) -> None:
    """Run the proxy, and capture every agent's sessions as they are written.

    With no command it runs in the foreground. `install` keeps it running from each login.
    """
    if os.name == "nt":
        raise KillickError("the daemon needs Linux or macOS. Use `killick serve` and `ingest`.")
    if not context.invoked_subcommand:
        _run(find_home(), port, upstream)
    elif port is not None or upstream:
        raise click.UsageError("give --port and --upstream after `install`, or with no command")


@daemon.command()
@port_option
@upstream_option
@click.option("--force", is_flag=True, help="Replace a service file that differs.")
def install(port: int | None, upstream: str | None, force: bool) -> None:
    """Start the daemon now and at each login, with systemd or launchd."""
    if has_credential(upstream):
        raise KillickError(
            "--upstream holds a password, which the service's file and command line would show "
            "to everyone. Put the URL under [upstreams] in Killick's config.toml."
        )
    home = private_folder(find_home())
    load_settings(home)  # a service with broken settings would only restart for ever
    log_file(home)
    options = (["--port", str(port)] if port is not None else []) + (
        ["--upstream", upstream] if upstream else []
    )
    service = services.service_for([*KILLICK, "daemon", *options], home)
    running = poke(home)
    if running and not service.path.exists():
        raise KillickError(f"a daemon is running (PID {running.pid}). Run `killick daemon stop`.")
    services.install(service, force=force, is_running=bool(running))
    click.echo(f"Installed {service.path}. `killick daemon status` shows how it is doing.")


@daemon.command()
def uninstall() -> None:
    """Stop the service and remove its file. Captured sessions stay."""
    service = services.service_for(KILLICK, find_home())
    if not service.path.exists():
        click.echo("The daemon is not installed.")
        return
    if failure := services.uninstall(service):
        click.echo(f"The service manager could not stop it: {printable(failure)}", err=True)
    click.echo(f"Removed {service.path}.")


@daemon.command()
@json_option
def status(as_json: bool) -> None:
    """Show the daemon's PID, uptime, address and agents. Exits 1 if it is not running."""
    from memory.capture.sources import roots

    home = find_home()
    if not (running := poke(home)):
        click.echo('{"running": false}' if as_json else "The daemon is not running.")
        raise SystemExit(1)
    capture = load_settings(home).capture
    agents = [a for a in AGENTS if capture.automatic and any(map(Path.is_dir, roots(a, capture)))]
    uptime = max(0, int(time.time() - running.started))
    if as_json:
        facts = {"pid": running.pid, "uptime_seconds": uptime, "url": running.url}
        print_json({"running": True} | facts | {"agents": agents})
        return
    click.echo(f"Running for {timedelta(seconds=uptime)}, PID {running.pid}, on {running.url}")
    click.echo(f"Watching: {', '.join(agents) or 'nothing yet'}")


@daemon.command()
def stop() -> None:
    """Capture what is waiting, then stop. An installed daemon starts again at the next login."""
    home = find_home()
    if not (running := poke(home)):
        click.echo("The daemon is not running.")
        return
    with suppress(ProcessLookupError):
        os.kill(running.pid, signal.SIGTERM)
    try:
        with _lock(home).acquire(STOP_SECONDS):
            click.echo("Stopped.")
    except Timeout:
        raise KillickError(f"PID {running.pid} has not stopped after {STOP_SECONDS} s") from None


@daemon.command()
@click.option("-n", "--lines", type=click.IntRange(1), default=50, show_default=True)
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines.")
def logs(lines: int, follow: bool) -> None:
    """Print what the daemon and the stop hook captured, and what went wrong."""
    path = log_file(find_home())
    with path.open(encoding="utf-8", errors="replace") as file:
        click.echo(printable("".join(file.readlines()[-lines:])), nl=False)
        while follow:
            time.sleep(0.25)
            if path.stat().st_size < file.tell():
                file.seek(0, os.SEEK_END)  # it was cut
            click.echo(printable(file.read()), nl=False)


def _run(home: Path, port: int | None, upstream: str | None) -> None:
    is_whole = has_room(home)
    with _as_the_daemon(home) if is_whole else nullcontext():
        import asyncio

        from killick.daemon.process import run_daemon, run_without_disk
        from killick.succession import Succession

        settings, succession = load_settings(home), Succession()
        own = succession.listen(settings.server.port if port is None else port, "--port")
        run = run_daemon if is_whole else run_without_disk
        asyncio.run(run(home, settings, own, upstream, succession))
    succession.finish()


@contextmanager
def _as_the_daemon(home: Path) -> Iterator[None]:
    """With its lock and its log."""
    lock = _lock(home)
    try:
        lock.acquire(1)
    except Timeout:
        running = poke(home)
        which = f" (PID {running.pid})" if running else ""
        raise KillickError(f"a daemon is already running on {home}{which}") from None
    try:
        _start_logging(home)
        yield
    except KillickError as error:
        with log_file(home).open("a", encoding="utf-8", errors="replace") as log:
            log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} Cannot run: {error}\n")
        raise
    finally:
        lock.release()


def _lock(home: Path) -> FileLock:
    """The system releases it however the daemon ends."""
    return FileLock(home / "daemon.lock", mode=0o600)


def _start_logging(home: Path) -> None:
    path = log_file(home)
    handlers: list[logging.Handler] = [logging.FileHandler(path, encoding="utf-8")]
    if not os.path.samestat(path.stat(), os.fstat(sys.stderr.fileno())):  # as under launchd
        handlers.append(logging.StreamHandler())
    logging.basicConfig(
        format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S", handlers=handlers
    )
    logging.getLogger("killick").setLevel(logging.INFO)
