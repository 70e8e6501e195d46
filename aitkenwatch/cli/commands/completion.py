import click
from click.shell_completion import shell_complete

from aitkenwatch.cli.command import Command
from aitkenwatch.cli.program import COMPLETION_VARIABLE, PROGRAM_NAME, program


@click.command("completion", cls=Command)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"]))
def command(shell: str) -> int:
    """Print a completion script for your shell.

    example:
      eval "$(aitkenwatch completion bash)"
    """
    return shell_complete(program, {}, PROGRAM_NAME, COMPLETION_VARIABLE, instruction=f"{shell}_source")
