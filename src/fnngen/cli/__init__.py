"""The `fnngen` command. Each subcommand imports what it needs only when it runs."""

import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from fnngen import __version__
from fnngen.cli.associate import associate
from fnngen.cli.compare import compare
from fnngen.cli.display import configure_logging
from fnngen.cli.example import example
from fnngen.cli.fit import fit, predict
from fnngen.cli.rates import rates
from fnngen.cli.repeats import RepeatCheckingCommand
from fnngen.errors import FnngenError
from fnngen.runtime import configure_allocator

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (example, fit, predict, compare, associate, rates):
    app.command(cls=RepeatCheckingCommand)(command)


@app.callback(invoke_without_command=True)
def handle_global_options(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Functional neural networks for genetic data."""
    if version:
        typer.echo(__version__)
        raise typer.Exit
    configure_logging()


def _exit_on_signal(signal_number: int, _frame: object) -> NoReturn:
    """Unwind the stack as Ctrl-C does, so that partial outputs are removed."""
    sys.exit(128 + signal_number)


def main() -> None:
    # On a shared machine, thread contention makes small fits many times slower.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(signal_number) == signal.SIG_DFL:  # nohup ignores SIGHUP
            signal.signal(signal_number, _exit_on_signal)
    try:
        with configure_allocator():
            app()
    except (FnngenError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: Out of memory. Use fewer variants (--region), or allow more memory.")
