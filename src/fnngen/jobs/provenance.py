"""The record of how a study's results were made."""

import hashlib
import json
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from fnngen import __version__
from fnngen.files import write_atomically
from fnngen.jobs.checksums import compute_checksum
from fnngen.jobs.fingerprint import PACKAGE_DIRECTORY
from fnngen.jobs.records import get_recorded_name, read_records


def write_provenance(
    path: Path,
    study: str,
    config: Mapping[str, Any],
    sources: Iterable[str],
    results: Sequence[str],
    citations: Iterable[Mapping[str, Any]],
    repository: Path,
    fixed: Mapping[str, Any],
) -> None:
    """Write `<outdir>/<study>/provenance.json`. It holds no time, so its bytes repeat.

    Inputs and settings come from the results' records, never from the current files or config.
    `fixed` are the settings that the study's directory implies, such as its panel.
    """
    outdir = config["outdir"]
    records = read_records(results, outdir)
    jobs, files = ([json.loads(line) for line in records[kind]] for kind in ("job", "file"))
    used, varied = _collect_config([json.loads(line) for line in records["config"]], jobs, config)
    # Fewer replicates can be served by the first parts of a longer run, whose config had more.
    last_replicates = [
        int(match[1]) for name, *_ in files if (match := re.search(r"/\d+-(\d+)\.tsv$", name))
    ]
    if used and max(last_replicates, default=0) == config["replicates"]:
        used["replicates"] = config["replicates"]
    source_names = {get_recorded_name(source, outdir) for source in sources}
    inputs: dict[str, set[str]] = {}
    for name, digest, has_record in files:
        if name in source_names or not has_record:
            inputs.setdefault(name, set()).add(digest)
    record = {
        "study": study,
        "citations": list(citations),
        "seed": varied.get("seed", used.get("seed")),
        "config": used | dict(fixed),
        "config_varied": {key: values for key, values in varied.items() if key not in fixed},
        "inputs": {
            name: min(digests) if len(digests) == 1 else sorted(digests)
            for name, digests in inputs.items()
        },
        "results": {
            get_recorded_name(result, outdir): compute_checksum(result) for result in results
        },
        "jobs": jobs,
        "code": {
            "version": __version__,
            "commit": _get_commit(repository),
            "sha256": _hash_library(),
        },
        "python": platform.python_version(),
        "packages": _list_packages(),
    }
    with write_atomically(path) as partial:
        partial.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def _collect_config(
    configs: Sequence[Mapping[str, Any]],
    jobs: Sequence[Mapping[str, Any]],
    current_config: Mapping[str, Any],
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The config of the fits, and every value of each key in which the fits differed."""
    used = {}
    varied = {}
    for key in configs[0] if configs else ():
        values = [config.get(key) for config in configs]
        if key == "clip":  # it acts after the fits
            values = [job["settings"][key] for job in jobs if key in job["settings"]] or values
        distinct = [value for index, value in enumerate(values) if value not in values[:index]]
        used[key] = current_config.get(key) if current_config.get(key) in distinct else distinct[0]
        if len(distinct) > 1:
            varied[key] = distinct
    return used, varied


def _get_commit(repository: Path) -> str | None:
    """It ends in `-dirty` if the clone has uncommitted changes."""
    if not (shutil.which("git") and (repository / ".git").exists()):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    described = subprocess.run(command, cwd=repository, capture_output=True, text=True)
    return described.stdout.strip() or None


def _hash_library() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(PACKAGE_DIRECTORY.rglob("*.py")))
    return hashlib.sha256(sources).hexdigest()


def _list_packages() -> dict[str, str]:
    versions: dict[str, str] = {}
    for package in distributions():  # in the order of the search path, so the first one counts
        metadata = package.metadata
        versions.setdefault(metadata["Name"].lower(), metadata["Version"])
    versions.pop("fnngen", None)  # named with its commit, as an editable install's version is stale
    return dict(sorted(versions.items()))
