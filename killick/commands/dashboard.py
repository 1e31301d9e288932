"""`killick dashboard`."""

import secrets
import sys
import threading
import webbrowser
from contextlib import suppress
from dataclasses import replace

import click

from killick.approval import dashboard_approval
from killick.launch.ports import Port
from killick.launch.proxies import leased_proxy
from killick_core.local.home import find_home
from killick_core.local.project import current_project
from killick_core.settings.load import load_settings
from proxy.dashboard.access import address


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="The proxy's port. [default: 7357]")
@click.option("--no-open", is_flag=True, help="Print the address, and start no browser.")
def dashboard(port: int | None, no_open: bool) -> None:
    """Open the local dashboard. If no proxy is running, run one until interrupted."""
    home = find_home()
    settings = load_settings(home)
    if port is not None:
        settings = replace(settings, server=replace(settings.server, port=port))

    def show(proxy: Port) -> None:
        click.echo(url := address(home, proxy.number, dashboard_approval(current_project())))
        if sys.stdout.isatty() and not no_open:
            webbrowser.open(url)

    running = Port(home, settings.server.port)
    if running.number and running.is_ours():
        return show(running)
    with leased_proxy(home, settings, f"dashboard-{secrets.token_hex(4)}") as started:
        show(started)
        click.echo("Press Ctrl-C to stop.", err=True)
        with suppress(KeyboardInterrupt):
            threading.Event().wait()
    return None
