"""What each result was made from, kept in `<outdir>/.records/` under the result's own path.

A record has a line for each entry, as `kind<tab>text`, so that a shell can write one too. `input`
and `param` describe the job that made the result. The other kinds are inherited by every
downstream job: `file` is a file as it was when read, `job` a rule and its settings, and `config`
the config of the last jobs that drew or fitted anything.
"""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fnngen.files import StrPath, write_atomically
from fnngen.jobs.checksums import compute_checksum

RECORDS_DIRECTORY = ".records"
INHERITED_KINDS = ("file", "job", "config")
LOCATION_KEYS = ("outdir", "mirror", "gpu_partition")  # config keys that change no result
JOIN_SCRIPT = r"""
result={output:q}
partial=$(dirname "$result")/.partial-$(basename "$result")
record=$out/.records/${{result#"$out"/}}
trap 'rm -f "$partial"' EXIT
awk 'FNR > 1 || NR == 1' {input:q} 2>&1 > "$partial" | tee {log:q} >&2
mkdir -p "$(dirname "$record")"
for part in {input:q}; do
    printf 'input\t%s\n' "$part"
    grep -sE '^(file|job|config)' "$out/.records/${{part#"$out"/}}" || true
done | LC_ALL=C sort -u > "$record"
mv "$partial" "$result"
"""

type Record = dict[str, list[str]]


@contextmanager
def record_job(snakemake: Any) -> Iterator[None]:
    """Describe the inputs as they are before a job, and write its records if it succeeds."""
    outdir = snakemake.config.get("outdir", "results")
    paths = [path for output in snakemake.output if (path := get_record_path(output, outdir))]
    for path in paths:
        path.unlink(missing_ok=True)
    record = _describe_job(snakemake, outdir) if paths else {}
    yield
    text = "".join(f"{kind}\t{line}\n" for kind, lines in record.items() for line in lines)
    for path in paths:
        with write_atomically(path) as partial:
            partial.write_text(text, "utf-8")


def make_join_command(outdir: str) -> str:
    """Shell code that joins a job's tables under one header, and their records, without Python."""
    return f"out={shlex.quote(outdir)}{JOIN_SCRIPT}"


def get_record_path(result: StrPath, outdir: StrPath) -> Path | None:
    """None for a path outside `outdir`."""
    if not Path(result).is_relative_to(outdir) or ".." in Path(result).relative_to(outdir).parts:
        return None
    return Path(outdir, RECORDS_DIRECTORY, Path(result).relative_to(outdir))


def get_recorded_name(path: StrPath, outdir: StrPath) -> str:
    """A result is named by its path within `outdir`, so that the directory can move."""
    is_result = get_record_path(path, outdir) is not None
    return (Path(path).relative_to(outdir) if is_result else Path(path)).as_posix()


def read_records(results: Iterable[StrPath], outdir: StrPath) -> Record:
    """The distinct lines of the results' records, by kind."""
    lines: dict[str, set[str]] = defaultdict(set)
    for result in results:
        if (path := get_record_path(result, outdir)) and path.is_file():
            for line in path.read_text("utf-8").split("\n")[:-1]:
                kind, text = line.split("\t", 1)
                lines[kind].add(text)
    return defaultdict(list, {kind: sorted(texts) for kind, texts in lines.items()})


def list_recorded_results(scope: Path, outdir: StrPath) -> list[Path]:
    """The existing results that have a record, at or below the path `scope`."""
    if (root := get_record_path(scope, outdir)) is None:
        return []
    records = (path for path in (root, *root.rglob("*")) if path.is_file())
    results = (scope / path.relative_to(root) for path in records)
    return [result for result in results if result.exists()]


def _describe_job(snakemake: Any, outdir: str) -> Record:
    inherited = read_records(snakemake.input, outdir)
    settings = dict(snakemake.params.items())
    added = {
        "file": [_describe_file(path, outdir) for path in snakemake.input if Path(path).is_file()],
        "job": [json.dumps({"rule": snakemake.rule, "settings": settings}, default=str)],
    }
    if "seed" in settings:
        config = {key: value for key, value in snakemake.config.items() if key not in LOCATION_KEYS}
        inherited["config"] = [json.dumps(config | {"seed": settings["seed"]}, default=str)]
    return {
        "input": list(snakemake.input),
        "param": list(map(repr, snakemake.params)),
        **{kind: sorted({*inherited[kind], *added.get(kind, ())}) for kind in INHERITED_KINDS},
    }


def _describe_file(path: str, outdir: str) -> str:
    """Its name, its checksum, and whether a job is known to have made it."""
    record = get_record_path(path, outdir)
    has_record = bool(record and record.exists())
    return json.dumps([get_recorded_name(path, outdir), compute_checksum(path), has_record])
