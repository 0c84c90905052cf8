"""Decoding of text files."""

from pathlib import Path

from charset_normalizer import from_bytes

from fnngen.errors import InputError
from fnngen.io.compression import read_file

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what spreadsheets write


def read_text(path: Path) -> str:
    """The whole of a text file or pipe, which may be gzipped or zipped."""
    return decode_text(read_file(path)[1], str(path))


def decode_text(data: bytes, source: str) -> str:
    """Decode with the first of `ENCODINGS` that fits every byte, and normalise line endings."""
    # A table is not prose, so chunk_size=0 disables the library's language detection.
    best_match = from_bytes(data, steps=1, chunk_size=0, cp_isolation=ENCODINGS).best()
    if best_match is None or "\0" in (text := str(best_match)):
        raise InputError(
            f"{source} is not a text file in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff")
