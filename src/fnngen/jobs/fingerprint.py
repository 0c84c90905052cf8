"""A digest of the code that a script runs, since Snakemake does not follow imports.

The digest is of syntax trees without docstrings, so comments and formatting rerun nothing.
"""

import ast
import hashlib
import inspect
import json
import sys
import tokenize
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import NamedTuple

from fnngen import _EXPORTS
from fnngen.errors import InputError
from fnngen.files import write_atomically
from fnngen.models import MODELS, is_external, parse_model_name, split_entry
from fnngen.user_code import get_source_path, import_object

PACKAGE_DIRECTORY = Path(__file__).parents[1]
# Summaries by the checksum of their source, since parsing the library takes seconds.
CACHE_DIRECTORY = Path(__file__).with_name("__pycache__") / "fingerprints"
CACHE_SALT = sys.version + Path(__file__).read_text("utf-8")
# These only list, launch and report, so that a new study or download reruns nothing.
IGNORED_MODULES = {
    "fnngen",
    "fnngen.datasets.sources",
    "fnngen.errors",
    "fnngen.jobs",
    "fnngen.jobs.preloaded",
    "fnngen.runtime",
}
# Registering a model reruns nothing. A job's own entries of the registry enter its fingerprint.
IGNORED_ASSIGNMENTS = {"fnngen.models": "MODELS"}
# The distributions that a result's digits or pixels depend on, by their import names.
DISTRIBUTIONS = {"sklearn": "scikit-learn", "pywt": "PyWavelets"} | {
    name: name for name in ("matplotlib", "msprime", "numpy", "scipy", "stdpopsim", "torch")
}


class SourceSummary(NamedTuple):
    digest: str
    imports: list[str]  # dotted names, of which some are not modules
    models: list[str]  # literal names passed to `make_model`


def compute_fingerprint(
    script: Path, models: Collection[str] = (), references: Collection[str] = ()
) -> str:
    """`models` are the names or the `models` mapping that the script takes from the config.

    `references` are the other objects that it imports by name, such as a user's trait function.
    """
    estimators = list(models)
    if isinstance(models, Mapping):
        estimators = [split_entry(label, entry)[0] for label, entry in models.items()]
    built_in = [name for name in estimators if not is_external(name)]
    summaries = [
        _summarise_source(script.read_text("utf-8")),
        SourceSummary(
            "".join(MODELS[parse_model_name(name)[0]] for name in built_in), [], built_in
        ),
    ]
    for reference in (*filter(is_external, estimators), *references):
        summaries += _summarise_reference(reference)
    summaries += map(_summarise_module, _follow_imports(summaries))
    return _hash_text("".join(summary.digest for summary in summaries))[:16]


def list_dependencies(script: Path) -> list[str]:
    """The modules that the script imports, directly or not, and those of the models it makes."""
    return _follow_imports([_summarise_source(script.read_text("utf-8"))])


def _summarise_reference(reference: str) -> list[SourceSummary]:
    """A user's file with the modules beside it, or an installed module with its version."""
    if path := get_source_path(reference):
        return _summarise_user_files(path.resolve())
    package = reference.partition(".")[0]
    if package in DISTRIBUTIONS:
        return [SourceSummary("", [package], [])]
    version = SourceSummary(str(getattr(import_module(package), "__version__", "")), [], [])
    module = inspect.getmodule(import_object(reference))
    path = Path(getattr(module, "__file__", None) or "")
    return [version, _summarise_file(path)] if path.suffix == ".py" else [version]


def _summarise_user_files(path: Path) -> list[SourceSummary]:
    summaries = {}
    pending = [path]
    while pending:
        if (file := pending.pop()) not in summaries:
            summaries[file] = _summarise_file(file)
            for name in summaries[file].imports:
                stem = path.parent.joinpath(*name.split("."))
                if (stem / "__init__.py").is_file():  # its relative imports can reach any module
                    pending += sorted(stem.rglob("*.py"))
                elif stem.with_suffix(".py").is_file():
                    pending.append(stem.with_suffix(".py"))
    return list(summaries.values())


def _summarise_file(path: Path) -> SourceSummary:
    """Of a file outside the library, in any encoding that Python accepts."""
    try:
        with tokenize.open(path) as file:
            summary = _summarise_source(file.read())
    except (SyntaxError, UnicodeError) as error:
        raise InputError(f"Cannot parse {path}: {error}") from error
    uses_registry = "fnngen.models.make_model" in summary.imports
    return summary if uses_registry else summary._replace(models=[])


def _follow_imports(summaries: Collection[SourceSummary]) -> list[str]:
    pending = list(summaries)
    modules = set()
    while pending:
        summary = pending.pop()
        for module in {*map(_resolve_export, summary.imports), *map(_find_module, summary.models)}:
            if module not in modules:
                modules.add(module)
                pending.append(_summarise_module(module))
    return sorted(modules)


def _resolve_export(name: str) -> str:
    """The module behind `from fnngen import FLM`; any other name as it is."""
    return _EXPORTS.get(name.removeprefix("fnngen."), name)


def _find_module(model: str) -> str:
    return f"fnngen.models.{MODELS[parse_model_name(model)[0]].rpartition('.')[0]}"


@cache
def _summarise_module(module: str) -> SourceSummary:
    """Our module's code with the data tables that it names, or a distribution's version."""
    if module in DISTRIBUTIONS:
        return SourceSummary(metadata.version(DISTRIBUTIONS[module]), [], [])
    if module in IGNORED_MODULES or not module.startswith("fnngen."):
        return SourceSummary("", [], [])
    stem = PACKAGE_DIRECTORY.joinpath(*module.split(".")[1:])
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if not path.is_file():
        return SourceSummary("", [], [])
    source = path.read_text("utf-8")
    summary = _summarise_source(source, IGNORED_ASSIGNMENTS.get(module, ""))
    tables = [table for table in sorted(path.parent.glob("*.tsv")) if table.name in source]
    table_digests = (_hash_text(table.read_text("utf-8")) for table in tables)
    return summary._replace(digest="".join([summary.digest, *table_digests]))


@cache
def _summarise_source(source: str, ignored_assignment: str = "") -> SourceSummary:
    entry = CACHE_DIRECTORY / _hash_text(CACHE_SALT + ignored_assignment + source)
    with suppress(OSError):
        return SourceSummary(*json.loads(entry.read_text("utf-8")))
    tree = ast.parse(source)
    tree.body = [node for node in tree.body if not _is_assignment_to(node, ignored_assignment)]
    nodes = list(ast.walk(tree))
    summary = SourceSummary(
        _hash_text(repr([_describe_node(node) for node in _drop_docstrings(nodes)])),
        sorted({name for node in nodes for name in _iter_imported_names(node)}),
        sorted({name for node in nodes for name in _iter_model_names(node)}),
    )
    with suppress(OSError), write_atomically(entry) as partial:  # the package may be read-only
        partial.write_text(json.dumps(summary), "utf-8")
    return summary


def _is_assignment_to(node: ast.stmt, name: str) -> bool:
    match node:
        case ast.Assign(targets=[ast.Name(id=target)]):
            return target == name
    return False


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _drop_docstrings(nodes: list[ast.AST]) -> list[ast.AST]:
    docstrings = {part for node in nodes if _is_docstring(node) for part in ast.walk(node)}
    return [node for node in nodes if node not in docstrings]


def _describe_node(node: ast.AST) -> list[object]:
    """A node's type and fields, with each child as 0. In breadth-first order, they fix a tree."""
    description: list[object] = [type(node).__name__]
    for _, value in ast.iter_fields(node):
        items = value if isinstance(value, list) else [value]
        description.append(
            [0 if isinstance(item, ast.AST) else item for item in items if not _is_docstring(item)]
        )
    return description


def _iter_imported_names(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield from (alias.name, alias.name.partition(".")[0])
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield from (node.module, node.module.partition(".")[0])
        if node.module.startswith("fnngen"):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _iter_model_names(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Call(func=ast.Name(id="make_model"), args=[ast.Constant(value=str(name)), *_]):
            yield name


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
