"""What the workflow needs from Python, starting with the wrapper around each of its scripts."""

import errno
import logging
import platform
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from fnngen.errors import FnngenError
from fnngen.files import remove_stale_partials
from fnngen.jobs.records import record_job
from fnngen.runtime import configure_allocator

logger = logging.getLogger("fnngen")


@contextmanager
def job(snakemake: Any) -> Iterator[None]:
    """Wrap the work of a script, given the object that Snakemake names `snakemake` in it.

    Messages go to the job's log and the terminal, a failure ends with its cause in one line, and
    a success is recorded with its inputs and settings.
    """
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.INFO)
    logger.handlers = [terminal]
    logger.propagate = False
    logger.setLevel(logging.DEBUG)
    logging.raiseExceptions = False  # the log's own disk may be the full one
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # SLURM sends it at a timeout
    try:
        logger.addHandler(logging.FileHandler(snakemake.log[0], "w", encoding="utf-8"))
        # A job that is killed for its memory or time leaves only this line.
        logger.debug("%s on %s, making %s", snakemake.rule, platform.node(), snakemake.output)
        for path in snakemake.output:
            remove_stale_partials(path)
        with configure_allocator(), record_job(snakemake):
            yield
    except KeyboardInterrupt:
        _exit_with_error("interrupted.")
    except MemoryError:
        _exit_with_error(f"out of memory while making {snakemake.output}.")
    except OSError as error:
        is_disk_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        message = f"cannot write {snakemake.output}: {error.strerror}."
        _exit_with_error(message if is_disk_full else error)
    except FnngenError as error:
        _exit_with_error(error)
    except Exception:
        _exit_with_error(traceback.format_exc())


def part(snakemake: Any) -> range:
    """The replicate numbers of a job, from its wildcards `first` and `last`."""
    return range(int(snakemake.wildcards.first), int(snakemake.wildcards.last) + 1)


def _exit_with_error(cause: object) -> NoReturn:
    logger.error("Error: %s", cause)
    sys.exit(1)
