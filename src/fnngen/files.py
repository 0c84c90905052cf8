"""Atomic writing of result files, and the one table writer."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

StrPath = str | os.PathLike[str]
StrPaths = StrPath | Sequence[StrPath]
COMPRESSORS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def list_paths(paths: StrPaths | None) -> list[StrPath]:
    """Return a list, for an argument that may be no path, one or several."""
    if paths is None:
        return []
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


@contextmanager
def write_atomically(path: StrPath) -> Iterator[Path]:
    """Yield a hidden partial file, which replaces `path` if the block succeeds.

    If `path` is a symlink, its target is replaced. A replaced file keeps its mode and its group.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    # The name is the link's, since writers choose the format by its suffix.
    partial = get_partial_path(target.with_name(Path(path).name))
    try:
        if target.is_file():
            # Before any content is written, so that a private file is never readable.
            partial.touch(stat.S_IRUSR | stat.S_IWUSR)
        yield partial
        if target.is_file():
            with suppress(PermissionError):  # the user is not in that group
                os.chown(partial, -1, target.stat().st_gid)
            with suppress(PermissionError):  # the file system has no modes
                shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def get_partial_path(path: Path) -> Path:
    return path.with_name(f".partial-{os.getpid()}-{path.name}")


def remove_stale_partials(path: StrPath) -> None:
    """Remove the partial files or directories of `path` whose process no longer runs."""
    pattern = re.compile(rf"(?:\.partial-([1-9]\d{{0,8}})-)+{re.escape(Path(path).name)}")
    for partial in Path(os.path.realpath(path)).parent.glob(".partial-*"):
        if (match := pattern.fullmatch(partial.name)) and not _is_other_process(int(match[1])):
            if partial.is_dir() and not partial.is_symlink():
                shutil.rmtree(partial, ignore_errors=True)
            else:
                partial.unlink(missing_ok=True)


def _is_other_process(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:  # it belongs to another user
        pass
    return pid != os.getpid()


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: StrPath) -> None:
    """Write text with six significant digits, separated by tabs or, in a .csv file, by commas.

    A table too long to hold may come as an iterable of its parts.
    """
    import pandas as pd

    from fnngen.table_text import format_rows

    separator = "," if Path(path).name.lower().removesuffix(".gz").endswith(".csv") else "\t"
    opener: Any = COMPRESSORS.get(Path(path).suffix.lower(), open)
    with write_atomically(path) as partial, opener(partial, "wb") as file:
        for index, part in enumerate([table] if isinstance(table, pd.DataFrame) else table):
            if not index:
                file.write(part[:0].to_csv(sep=separator, index=False).encode())
            file.write(format_rows(part, separator))


def read_results(*paths: StrPath) -> pd.DataFrame:
    """Read and join tables that `write_table` wrote."""
    import pandas as pd

    names = dict.fromkeys(("dataset", "model", "trait"), str)
    tables = [
        pd.read_csv(path, sep="\t", dtype=names, na_values="NA", keep_default_na=False)
        for path in paths
    ]
    return pd.concat(tables, ignore_index=True)
