"""Validation, staging and cleanup of every file that a command writes."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations
from pathlib import Path

from fnngen.errors import InputError
from fnngen.files import get_partial_path, remove_stale_partials, write_atomically
from fnngen.io.genotypes.paths import list_all_genotype_files

logger = logging.getLogger(__name__)

INDEX_SUFFIXES = (".tbi", ".csi", ".bgi")
BINARY_TABLE_SUFFIXES = (".xlsx", ".xls", ".ods", ".parquet")
# In an output directory: the SHA-256 of each file that a command last wrote there, by name.
MANIFEST_NAME = ".fnngen-manifest.json"


@contextmanager
def stage_outputs(
    inputs: Iterable[Path | None],
    *,
    file: Path | None = None,
    table: Path | None = None,
    directory: Path | None = None,
    names: Sequence[str] = (),
    overwrite: bool = True,
) -> Iterator[Callable[[Path], Path]]:
    """Validate a command's outputs before its work, and publish them together after it.

    Args:
        inputs: The command's input paths. No output may be one of these, under any path.
        file: An output.
        table: An output that is written as text.
        directory: A directory of outputs.
        names: Every file that any run of the command writes in `directory`. One that this run
            does not write is removed if the manifest lists it with its present checksum.
        overwrite: Whether an output may replace a file that is not an input.

    Yields:
        A function from an output path to the partial file to write instead.
    """
    if table and table.suffix.lower() in BINARY_TABLE_SUFFIXES:
        raise InputError(f"Tables are written as text. End the name {table} in .tsv or .csv.")
    directory_outputs = [directory / name for name in names] if directory else []
    outputs = [path for path in (file, table, *directory_outputs) if path]
    _check_distinct(
        outputs, [input_file for path in inputs if path for input_file in _list_input_files(path)]
    )
    for path in outputs:
        if not overwrite and _resolve_parent(path).exists():
            raise InputError(f"{path} exists, and is not replaced. Choose another directory.")
        _check_writable(path)
    for path in outputs:
        remove_stale_partials(_resolve_parent(path))

    partials: dict[Path, Path] = {}
    with ExitStack() as stack:

        def get_staged_path(path: Path) -> Path:
            if path not in outputs:
                raise ValueError(f"{path} was not declared as an output.")
            if path not in partials:
                partials[path] = stack.enter_context(write_atomically(_resolve_parent(path)))
            return partials[path]

        yield get_staged_path
        if directory and overwrite:
            manifest_path = _resolve_parent(directory / MANIFEST_NAME)
            remove_stale_partials(manifest_path)
            old_manifest = _read_manifest(manifest_path)
            checksums = {
                path.name: _compute_checksum(partials[path])
                for path in directory_outputs
                if path in partials
            }
            other_entries = {name: old_manifest[name] for name in old_manifest.keys() - set(names)}
            manifest_text = json.dumps(other_entries | checksums, indent=2, sort_keys=True)
            stack.enter_context(write_atomically(manifest_path)).write_text(manifest_text, "utf-8")
            _remove_obsolete_outputs(
                manifest_path.parent, set(names) - checksums.keys(), old_manifest
            )


@contextmanager
def make_scratch_directory(output_directory: Path) -> Iterator[Path]:
    """Yield a private directory in `output_directory`, since the system's may be small."""
    base_path = _resolve_parent(output_directory / "scratch")
    remove_stale_partials(base_path)
    created = [parent for parent in base_path.parents if not parent.exists()]
    scratch = get_partial_path(base_path)
    try:
        scratch.mkdir(mode=0o700, parents=True)
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):  # the directory is not empty
            for parent in created:
                parent.rmdir()


def _resolve_parent(path: Path) -> Path:
    """Expand `~`, `..` and symlinks in the parent directories, which need not exist yet."""
    return Path(os.path.realpath(path.expanduser().parent)) / path.name


def _list_input_files(path: Path) -> list[Path]:
    files = [path.expanduser()]
    with suppress(InputError):  # the reader reports it
        files += list_all_genotype_files(path)
    files += [Path(f"{file}{suffix}") for file in files for suffix in INDEX_SUFFIXES]
    return [file for file in files if file.exists()]


def _check_distinct(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    for path in outputs:
        if _resolve_parent(path).exists() and any(map(_resolve_parent(path).samefile, inputs)):
            raise InputError(f"{path} is one of the inputs. Write the results elsewhere.")
    for pair in combinations(outputs, 2):
        # Some file systems ignore letter case.
        first, second = (Path(os.path.realpath(path.expanduser()).casefold()) for path in pair)
        if first.is_relative_to(second) or second.is_relative_to(first):
            raise InputError("The outputs {} and {} collide. Rename one.".format(*pair))


def _check_writable(path: Path) -> None:
    target = Path(os.path.realpath(path.expanduser()))
    if target.is_dir():
        raise InputError(f"{path} is a directory. Name a file to write.")
    if _resolve_parent(path).parent == Path("/dev") or (target.exists() and not target.is_file()):
        raise InputError(f"{path} is not a regular file. Name a file to write.")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{path} is write-protected. Write the results elsewhere.")
    ancestor = next(parent for parent in target.parents if parent.exists())
    if not ancestor.is_dir():
        raise InputError(f"{ancestor} is not a directory, so {path} cannot be written.")
    probe = get_partial_path(get_partial_path(ancestor / path.name))  # the longest name in use
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


def _read_manifest(path: Path) -> dict[str, str]:
    """A missing or damaged manifest lists nothing, so that nothing is removed."""
    try:
        return dict(json.loads(path.read_text("utf-8")))
    except OSError, TypeError, ValueError:
        return {}


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _remove_obsolete_outputs(
    directory: Path, names: Collection[str], manifest: Mapping[str, str]
) -> None:
    for name in sorted(names):
        if not (path := directory / name).is_file():
            continue
        if name in manifest and manifest[name] == _compute_checksum(path):
            path.resolve().unlink()  # a symlink is the user's, and stays
            logger.info("Removed %s, which an earlier run wrote.", path)
        else:
            logger.warning("%s is not from this run, and is kept.", path)
