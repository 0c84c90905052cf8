"""The SHA-256 of files, which are read again only after they have been written or replaced."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from fnngen.files import StrPath, write_atomically

CACHE_DIRECTORY = Path(".snakemake/checksums")
MIN_AGE_SECONDS = 2  # a disk's clock can be too coarse to distinguish two quick writes


def compute_checksum(path: StrPath) -> str:
    """`mv`, `cp -p` and `rsync -a` can keep a file's size and date, but never its change time."""
    file = Path(path).resolve()
    status = file.stat()
    state = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} "
    entry = CACHE_DIRECTORY / hashlib.sha256(bytes(file)).hexdigest()
    with suppress(FileNotFoundError):
        if (cached := entry.read_text("utf-8")).startswith(state):
            return cached.removeprefix(state)
    is_old_enough = time.time() - status.st_ctime > MIN_AGE_SECONDS
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    if is_old_enough:
        with write_atomically(entry) as partial:
            partial.write_text(state + digest, "utf-8")
    return digest
