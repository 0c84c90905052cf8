"""Messages and progress, on standard error."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from fnngen.runtime import make_progress_logger

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            console.print(f"Warning: {record.getMessage()}", style="yellow")
        else:
            console.print(record.getMessage())


def configure_logging() -> None:
    logger = logging.getLogger("fnngen")
    logger.handlers = [_ConsoleHandler()]
    logger.setLevel(logging.INFO)


@contextmanager
def show_progress(
    description: str, total: int | None = None, unit: str = "replicates"
) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a progress bar or, without a terminal, logs periodically."""
    if not console.is_terminal:
        yield make_progress_logger(description, total or 0, unit)
        return
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))
