"""`killick expand`."""

import sys

import click

from killick.output import printable
from killick_core.local.home import find_home


@click.command()
@click.argument("reference", metavar="REF")
@click.option(
    "--grep", metavar="PATTERN", help="Only matching lines, here and in the originals listed here."
)
@click.option("--lines", metavar="FIRST-LAST", help="Only this range, such as 40-80.")
def expand(reference: str, grep: str | None, lines: str | None) -> None:
    """Print, exactly, the original that a marker's REF stands for."""
    from proxy import expansion
    from receipts.entries import Source

    text = expansion.expand(find_home(), reference, Source.CLI, grep, lines)
    sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())
