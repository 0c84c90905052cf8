"""The config's `scans`: their options, and their division into jobs."""

import json
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fnngen.data.regions import Region
from fnngen.errors import InputError
from fnngen.files import StrPath, write_atomically
from fnngen.io.genotypes.paths import list_all_genotype_files

if TYPE_CHECKING:
    from fnngen.association.inputs import ScanInputs
    from fnngen.association.kinship.relatedness import Relatedness
    from fnngen.association.options import ScanOptions
    from fnngen.io.genotypes.file import GenotypeFile

OPTION_KEYS = ("genotypes", "phenotypes", "covariates", "region", "kinship", "genes", "variant")
MAX_JOBS = 64  # if there are more chromosomes, each job has several


def parse_scan_options(entry: Mapping[str, Any]) -> ScanOptions:
    # Imported here, since the package is too slow to import on every parse of the Snakefile.
    from fnngen.association.options import ScanOptions

    table_options = dict(entry)
    options = {key: table_options.pop(key) for key in OPTION_KEYS if key in entry}
    settings = {"functions": table_options.pop("functions")} if "functions" in entry else {}
    return ScanOptions(**options, settings=settings, table_options=table_options)


def list_input_files(entry: Mapping[str, Any]) -> list[str]:
    options = parse_scan_options(entry)
    paths = [*list_all_genotype_files(options.genotypes), *options.list_table_files()]
    return list(dict.fromkeys(map(str, paths)))


def require_scans(result_paths: list[str]) -> list[str]:
    if not result_paths:
        raise InputError("No `scans` are declared. Pass their file with --configfile.")
    return result_paths


def format_job_list(file: GenotypeFile) -> str:
    """Return a JSON line of regions for each job, in file order. A file with no map is one job."""
    block_chroms = (block.variants.chrom.unique() for block in file.blocks())
    chroms = list(dict.fromkeys(chrom for names in block_chroms for chrom in names))
    regions = file.resolve_regions() or [Region(chrom) for chrom in chroms]
    if "" in file.chroms or not chroms:
        return json.dumps(file.selector.regions) + "\n"
    chroms = list(dict.fromkeys([*chroms, *(region.chrom for region in regions)]))
    job_count = min(MAX_JOBS, len(chroms))
    job_indices = {chrom: index * job_count // len(chroms) for index, chrom in enumerate(chroms)}
    # A region or a gene on X includes its pseudoautosomal parts, so they share a job. So does any
    # chromosome between them, as 24 is between 23 and 25, which keeps the rows in file order.
    for name in chroms:
        if parts := [part for part in file.list_parts(name) if part in job_indices]:
            indices = sorted(map(chroms.index, [name, *parts]))
            shared_chroms = chroms[indices[0] : indices[-1] + 1]
            job_indices |= dict.fromkeys(shared_chroms, job_indices[shared_chroms[0]])
    jobs: dict[int, list[Region]] = {}
    for region in regions:
        jobs.setdefault(job_indices[region.chrom], []).append(region)
    return "".join(json.dumps(jobs[index]) + "\n" for index in sorted(jobs))


def list_shard_directories(job_list_path: StrPath) -> list[str]:
    """Return the output directory of each job, which is named by its number."""
    path = Path(job_list_path)
    job_count = len(path.read_text("utf-8").splitlines())
    return [str(path.with_name(str(number))) for number in range(1, job_count + 1)]


def read_job_regions(job_list_path: StrPath, job_number: int) -> list[Region]:
    """Jobs are numbered from 1."""
    line = Path(job_list_path).read_text("utf-8").splitlines()[job_number - 1]
    return [Region(*fields) for fields in json.loads(line)]


def save_prepared_scan(inputs: ScanInputs, relatedness: Relatedness | None, path: StrPath) -> None:
    with write_atomically(path) as partial, partial.open("wb") as file:
        pickle.dump((inputs, relatedness), file, protocol=5)


def load_prepared_scan(path: StrPath) -> tuple[ScanInputs, Relatedness | None]:
    """Unpickle the file that an earlier job of the same workflow saved."""
    with Path(path).open("rb") as file:
        return pickle.load(file)
