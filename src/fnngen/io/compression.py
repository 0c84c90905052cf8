"""Reading plain, gzipped and zipped files and pipes, within a limit on the decompressed size."""

import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from fnngen.errors import InputError, format_names

MAX_TABLE_BYTES = 4 * 10**9  # after decompression
CHUNK_BYTES = 2**20
MAX_UNMEASURED_BYTES = 2**28  # a longer gzip stream is measured before it is held in memory
GZIP_SUFFIXES = (".gz", ".bgz")


def read_file(path: Path) -> tuple[str, bytes]:
    """The name and content of a file or pipe, or of the one file that a gzip or zip file holds."""
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {path}.")
    with translate_read_errors(str(path)):
        data = path.read_bytes() if path.is_file() else _read_pipe(path)
        if path.suffix.lower() in GZIP_SUFFIXES:
            return path.stem, _decompress_gzip(data, str(path))
        if path.suffix.lower() != ".zip":
            return path.name, data
        with ZipFile(io.BytesIO(data)) as archive:
            if len(names := list_zip_members(archive)) != 1:
                raise InputError(
                    f"A zipped table must be the only file in its archive, but {path} has "
                    f"{format_names(names) or 'none'}. Extract it, and name the file to read."
                )
            return names[0], read_zip_member(archive, names[0], f"{path}: {names[0]}")


def list_zip_members(archive: ZipFile) -> list[str]:
    """The names of its files, without the hidden metadata files that macOS adds."""
    return [
        member.filename
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]


def read_zip_member(archive: ZipFile, name: str, source: str) -> bytes:
    """Raises `KeyError` if there is no member `name`. `source` is its name in messages."""
    byte_count = archive.getinfo(name).file_size
    require_size_limit(byte_count, source)
    with translate_read_errors(source), archive.open(name) as member:
        return member.read(byte_count + 1)  # reading to the end verifies the checksum


def compute_decompressed_size(archive: ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def require_size_limit(byte_count: int, source: str, max_bytes: int | None = None) -> None:
    """Refuse a decompressed `byte_count` above `max_bytes`, by default `MAX_TABLE_BYTES`.

    For a zip member, pass its declared size, since `zipfile` never returns more than that.
    """
    max_bytes = max_bytes or MAX_TABLE_BYTES
    if byte_count > max_bytes:
        raise InputError(f"{source} exceeds the limit of {max_bytes:,} bytes after decompression.")


@contextmanager
def translate_read_errors(source: str) -> Iterator[None]:
    """Raise `InputError` for a damaged archive, an unreadable file or a lack of memory."""
    try:
        yield
    except MemoryError as error:
        raise make_memory_error(source) from error
    except (EOFError, gzip.BadGzipFile, BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{source} is damaged or cut short: {error}.") from error
    except (OSError, RuntimeError) as error:  # the latter for encryption, or an unknown method
        raise InputError(f"{source} cannot be read: {error}.") from error


def make_memory_error(source: str) -> InputError:
    return InputError(f"There is not enough memory to read {source}.")


def _read_pipe(path: Path) -> bytes:
    buffer = io.BytesIO()
    with path.open("rb") as pipe:
        while buffer.write(pipe.read(CHUNK_BYTES)):
            require_size_limit(buffer.tell(), str(path))
    if not buffer.tell():
        raise InputError(f"{path} is an empty pipe. A pipe can be read only once.")
    return buffer.getvalue()


def _decompress_gzip(data: bytes, source: str) -> bytes:
    """A gzip file does not declare its size: the trailer has one member's, modulo 2³²."""
    buffer = io.BytesIO()
    with gzip.open(io.BytesIO(data)) as stream:
        while chunk := stream.read(CHUNK_BYTES):
            require_size_limit(stream.tell(), source)
            if stream.tell() <= MAX_UNMEASURED_BYTES:
                buffer.write(chunk)
        stream.seek(buffer.tell())
        while chunk := stream.read(CHUNK_BYTES):
            buffer.write(chunk)
    return buffer.getvalue()
