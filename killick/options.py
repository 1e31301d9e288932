"""Options that several commands take."""

import re
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from killick_core.local.project import current_project, named_project
from killick_core.settings.fields import URL

if TYPE_CHECKING:
    from receipts.reading import Scope

UNITS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _check_url(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.match(URL, value):
        raise click.BadParameter("it should be a URL such as http://127.0.0.1:11434")
    return value


port_option = click.option(
    "--port", type=click.IntRange(0, 65535), help="The loopback port. [default: 7357]"
)
upstream_option = click.option(
    "--upstream",
    metavar="URL",
    callback=_check_url,
    help="Send every dialect to this origin (no /v1), not to its own provider.",
)
transcripts_option = click.option(
    "--path",
    type=click.Path(exists=True, path_type=Path),
    help="A transcript, or a folder of them, to read in place of the agent's own.",
)


class Moment(click.ParamType[float]):
    name = "when"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([mhdw])", value.strip().lower()):
            return time.time() - float(ago[1]) * UNITS[ago[2]]
        try:
            day = time.strftime("%Y-%m-%d") if value.lower() == "today" else value
            return datetime.fromisoformat(day).timestamp()
        except (ValueError, OverflowError):
            self.fail(f"{value!r} is not a time. Try 90m, 12h, 7d, 2w, today or 2026-01-31.")


def scope_options(command: Callable[..., None]) -> Callable[..., None]:
    project = click.option(
        "--project",
        is_flag=False,
        flag_value=".",
        metavar="[DIR]",
        help="Cover a project, by default this one.",
    )
    since = click.option("--since", type=Moment(), help="Cover what came after: 7d, 2026-01-31.")
    return project(since(command))


def ledger_scope(project: str | None, since: float | None) -> "Scope":
    from receipts.reading import Scope

    if project is None:
        return Scope(since=since)
    found = current_project() if project == "." else named_project(project)
    return Scope(project=found.id, since=since)
