"""The seed of finished results, which a run under another seed never replaces or joins."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from fnngen.errors import InputError
from fnngen.jobs.records import list_recorded_results, read_records
from fnngen.seeds import PUBLISHED_SEED, Seed

MARKER = "seed-{seed}.txt"


def parse_seed(value: int | str) -> Seed:
    return PUBLISHED_SEED if value == PUBLISHED_SEED else int(value)


def read_marker_seed(directory: str | Path) -> Seed | None:
    """The seed that the marker file in a directory of replicates names."""
    for marker in Path(directory).glob(MARKER.format(seed="*")):
        with suppress(ValueError):  # a user's file, such as seed-notes.txt
            return parse_seed(marker.stem.removeprefix("seed-"))
    return None


def write_marker(marker: Path, seed: str) -> None:
    marker.write_text(f"Every result in this directory was drawn with seed={seed}.\n", "utf-8")


def check_seed(output: str, seed: Seed, outdir: str, study_directories: Iterable[str]) -> None:
    """Refuse to write `output` under `seed` if it, or its study, was made with another seed."""
    path = Path(output)
    studies = {Path(outdir, name) for name in study_directories}
    scopes = [
        parent
        for parent in path.parents
        if parent.is_relative_to(outdir)
        and (parent in studies or read_marker_seed(parent) is not None)
    ]
    for scope in scopes or [path]:
        for recorded in _find_recorded_seeds(scope, outdir) - {seed}:
            raise InputError(
                f"{scope} was made with seed={recorded}, and this run has seed={seed}. Nothing was "
                f"changed. To continue those results, add `--config seed={recorded}`. To keep both "
                f"seeds, add `--config outdir={outdir}/seed-{seed}`. To replace them, first move "
                f"or delete {scope}."
            )


@cache
def _find_recorded_seeds(scope: Path, outdir: str) -> set[Seed]:
    """From the marker or else from the records and provenance of the results that exist."""
    if (marked := read_marker_seed(scope)) is not None:
        return {marked}
    configs = read_records(list_recorded_results(scope, outdir), outdir)["config"]
    seeds = {json.loads(config)["seed"] for config in configs}
    if not seeds and (provenance := scope / "provenance.json").is_file():
        recorded = json.loads(provenance.read_text("utf-8"))["seed"]
        seeds = set(recorded if isinstance(recorded, list) else [recorded]) - {None}
    return seeds
