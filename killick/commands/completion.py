"""`killick completion`: tab completion for commands, options and agents."""

import click
from click.shell_completion import get_completion_class

from killick.shells import SHELLS, current_shell
from killick_core.errors import KillickError


@click.command()
@click.argument("shell", type=click.Choice(list(SHELLS)), required=False)
@click.pass_context
def completion(ctx: click.Context, shell: str | None) -> None:
    """Print a shell's completion script, by default for the shell in $SHELL.

    \b
    In ~/.bashrc    eval "$(killick completion bash)"
    In ~/.zshrc     eval "$(killick completion zsh)"    (after compinit)
    In config.fish  killick completion fish | source
    In $PROFILE     killick completion powershell | Out-String | Invoke-Expression
    """
    shell = shell or current_shell()
    script = get_completion_class(shell)
    if script is None:
        raise KillickError(f"the installed version of click cannot complete for {shell}")
    click.echo(script(ctx.find_root().command, {}, "killick", "_KILLICK_COMPLETE").source())
