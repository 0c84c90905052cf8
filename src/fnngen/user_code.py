"""Objects that a config names as `package.module.name` or `path/file.py:name`."""

import hashlib
import sys
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from fnngen.errors import InputError, make_unknown_name_error


def get_source_path(reference: str) -> Path | None:
    """The file of a `path/file.py:name` reference. None for any other form."""
    path, separator, _ = reference.rpartition(":")
    return Path(path).expanduser() if separator else None


def import_object(reference: str) -> Any:
    """Import a callable. This runs its module, so `reference` must never come from a data file."""
    path = get_source_path(reference)
    location, _, name = reference.rpartition(":" if path else ".")
    if not location or not name.isidentifier() or reference.endswith(".py"):
        raise InputError(
            f"'{reference}' has neither the form package.module.Name nor path/file.py:Name."
        )
    if path and not (path.suffix == ".py" and path.is_file()):
        raise InputError(f"'{reference}' names {path}, but there is no such Python file.")
    try:
        module = _run_file(path.resolve(), path.read_bytes()) if path else import_module(location)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import {location}: {describe_error(error, path)}") from error
    if not callable(value := getattr(module, name, None)):
        known = [key for key, item in vars(module).items() if callable(item) and key[0] != "_"]
        raise make_unknown_name_error(f"class or function in {location}:", name, known)
    return value


def describe_error(error: BaseException, path: Path | None) -> str:
    """The exception's type and message, with the last line of `path` that it passed through."""
    line_numbers = [
        frame.lineno
        for frame in traceback.extract_tb(error.__traceback__)
        if path and Path(frame.filename) == path.resolve()
    ]
    location = f" (line {line_numbers[-1]})" if line_numbers else ""
    return f"{type(error).__name__}: {error}{location}"


@cache
def _run_file(path: Path, source: bytes) -> ModuleType:
    """Compile `source` itself, since cached bytecode can miss an edit within the same second."""
    module = ModuleType(f"_fnngen_user_{hashlib.sha256(bytes(path)).hexdigest()[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pickle look classes up there
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the modules beside it
    exec(compile(source, path, "exec"), vars(module))
    return module
