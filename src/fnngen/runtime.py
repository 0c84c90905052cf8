"""Process settings and progress logging, shared by the command and the workflow's jobs."""

import ctypes
import gc
import logging
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger("fnngen")

PROGRESS_INTERVAL_SECONDS = 10
# Parameters of glibc's mallopt.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3


@contextmanager
def configure_allocator() -> Iterator[None]:
    """Wrap a whole command or job. The settings are global, so the library never makes them."""
    gc.freeze()
    gc.set_threshold(100_000)  # importing torch would otherwise trigger hundreds of collections
    if platform.libc_ver()[0] == "glibc":
        # Reuse freed arrays. By default each returns to the kernel, which must zero the next.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_TRIM_THRESHOLD, 256 << 20)
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
    try:
        yield
    finally:
        gc.freeze()  # skips the final collection, which takes half a second once torch is loaded


def make_progress_logger(name: str, total: int, unit: str = "replicates") -> Callable[[int], None]:
    """A callback that counts finished units, and logs the count at intervals."""
    finished_count = 0
    last_logged = time.monotonic()

    def advance(count: int = 1) -> None:
        nonlocal finished_count, last_logged
        finished_count += count
        if time.monotonic() - last_logged > PROGRESS_INTERVAL_SECONDS:
            last_logged = time.monotonic()
            logger.info("%s: %d%s %s", name, finished_count, f" of {total}" if total else "", unit)

    return advance
