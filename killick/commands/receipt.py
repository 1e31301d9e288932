"""`killick receipt`."""

from dataclasses import asdict, replace

import click

from killick.options import ledger_scope, scope_options
from killick.output import json_option, print_json, styled
from killick_core.local.home import find_home
from killick_core.settings.load import load_settings
from receipts import render, wording
from receipts.audit import audit, audit_table
from receipts.layout import blocks
from receipts.ledger import Ledger
from receipts.reading import (
    Scope,
    find_session,
    latest_session,
    read_account,
    read_calls,
    read_detail,
)
from receipts.report import build_receipt


@click.command()
@click.option("--session", metavar="ID", help="A session's id, or the start of it.")
@scope_options
@click.option("--all", "everything", is_flag=True, help="Cover every session.")
@click.option("--calls", is_flag=True, help="List every call, with both sides of the comparison.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@json_option
def receipt(
    session: str | None,
    project: str | None,
    since: float | None,
    everything: bool,
    calls: bool,
    markdown: bool,
    as_json: bool,
) -> None:
    """Show what a session cost, against going direct. By default, the latest session."""
    if markdown and as_json:
        raise click.UsageError("Choose one of --markdown and --json.")
    if everything and session is not None:
        raise click.UsageError("Choose one of --session and --all.")
    home = find_home()
    ledger, scope = Ledger(home), ledger_scope(project, since)
    if session is not None:
        scope = replace(scope, session=find_session(ledger, session))
    elif scope == Scope() and not everything:
        scope = Scope(session=latest_session(ledger))
    found = build_receipt(
        read_account(ledger, scope),
        read_detail(ledger, scope),
        read_account(ledger, Scope()),
        load_settings(home).receipts.allowance_tokens,
    )
    lines = read_calls(ledger, scope) if calls else []
    if as_json:
        print_json(asdict(found) | ({"calls": [asdict(audit(x)) for x in lines]} if calls else {}))
    elif not found.requests:
        click.echo(wording.no_calls(found.lifetime.requests > 0))
    else:
        content = [*([audit_table(lines)] if calls else []), *blocks(found)]
        click.echo(render.markdown(content) if markdown else render.text(content, styled))
