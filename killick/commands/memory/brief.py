"""`killick memory brief`."""

import click

from killick.output import json_option, print_json, printable
from killick_core.local.home import find_home
from killick_core.local.project import current_project
from killick_core.settings.load import load_settings
from memory.brief.compose import next_brief


@click.command()
@json_option
def brief(as_json: bool) -> None:
    """Print what the next session in this project will be told at its start.

    That is your standing rules, the commands that failed before, and where the last sessions left
    off. An agent that has Killick's MCP tools is also asked to remember your corrections.
    """
    home, project = find_home(), current_project()
    settings = load_settings(home, project).retrieval
    found = next_brief(home, project, settings)
    if as_json:
        print_json(found.as_json())
    elif found.text:
        click.echo(printable(found.text))
    elif settings.enabled and settings.brief_tokens:
        click.echo("Nothing yet: no standing rule, pitfall or earlier session is known here.")
    else:
        click.echo("Nothing: `retrieval.enabled` or `retrieval.brief_tokens` turns the brief off.")


COMMANDS = (brief,)
