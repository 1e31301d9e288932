"""`killick certs`: the certificate authority that `serve --intercept` signs with."""

import shlex
import sys

import click

from certs.authority import Authority
from killick_core.local.home import find_home
from killick_core.settings.load import load_settings

_SYSTEM_STEPS = {
    "darwin": "security add-trusted-cert -p ssl -k ~/Library/Keychains/login.keychain-db {file}",
    "win32": "certutil -user -addstore Root {file}",
    "linux": """# Debian, Ubuntu
  sudo install -m 644 {file} /usr/local/share/ca-certificates/killick.crt
  sudo update-ca-certificates
  # Fedora, Arch
  sudo trust anchor --store {file}""",
}


@click.group()
def certs() -> None:
    """Manage the certificate authority for `killick serve --intercept`.

    It can vouch for the hosts in intercept.hosts and no others. `killick run` does not need it.
    """


@certs.command()
def path() -> None:
    """Print the certificate's path, making it if there is none."""
    click.echo(_ensured().certificate_file)


@certs.command()
def trust() -> None:
    """Print the steps that make a client trust it. Changes no trust store."""
    file = str(_ensured().certificate_file)
    quoted = f'"{file}"' if sys.platform == "win32" else shlex.quote(file)
    steps = _SYSTEM_STEPS.get(sys.platform, _SYSTEM_STEPS["linux"]).format(file=quoted)
    click.echo(
        "For one shell, which is enough for Node, Python, curl and Codex:\n\n"
        '  eval "$(killick env --intercept)"\n\n'
        f"For a client that reads only the system's trust store:\n\n  {steps}\n\n"
        "Killick has changed no trust store."
    )


@certs.command()
def rotate() -> None:
    """Replace the authority with a new one, for the hosts now listed."""
    home = find_home()
    authority = Authority(home)
    authority.rotate(load_settings(home).intercept.hosts)
    click.echo(
        f"Made a new authority: {authority.certificate_file}\n"
        "Restart `killick serve --intercept`, and repeat the steps of `killick certs trust`."
    )


@certs.command()
def remove() -> None:
    """Delete the authority and its key."""
    authority = Authority(find_home())
    if not authority.folder.exists():
        click.echo("There is no authority to remove.")
        return
    authority.remove()
    click.echo('Removed. If you added "Killick local CA" to a trust store, delete it there too.')


def _ensured() -> Authority:
    home = find_home()
    authority = Authority(home)
    authority.ensure(load_settings(home).intercept.hosts)
    return authority
