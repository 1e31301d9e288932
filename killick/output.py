"""Printing that commands share."""

import json
import re

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def printable(text: str) -> str:
    """Stored text without the control characters that a terminal would obey."""
    return _CONTROLS.sub("", text)
