"""The entry point for genotypes of every format."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from fnngen.data.dataset import Dataset
from fnngen.data.regions import Region, Regions, parse_regions
from fnngen.errors import InputError
from fnngen.files import StrPath, StrPaths
from fnngen.genetics.chromosomes import Chromosomes, normalize_chromosome_name
from fnngen.io.genotypes.bgen import BgenFile
from fnngen.io.genotypes.control import CONTROL_SUFFIXES
from fnngen.io.genotypes.crosses import QtlCross, is_qtl_csv, transpose_if_rotated
from fnngen.io.genotypes.file import DEFAULT_OPTIONS, GenotypeFile
from fnngen.io.genotypes.filters import drop_failed_records
from fnngen.io.genotypes.formats import detect_genotype_format, is_zipped_cross, list_genotype_files
from fnngen.io.genotypes.paths import expand_genotype_paths, format_genotype_paths
from fnngen.io.genotypes.plink import BedFileSet, PgenFileSet
from fnngen.io.genotypes.qtl2 import Qtl2Cross, Qtl2Tables
from fnngen.io.genotypes.series import GenotypeSeries, SeriesHeader
from fnngen.io.genotypes.sites import ModelSites
from fnngen.io.genotypes.table import POSITION_COLUMNS, SAMPLE_ID_COLUMNS, GenotypeTable
from fnngen.io.genotypes.vcf import VcfFile
from fnngen.io.genotypes.x_regions import open_regions
from fnngen.io.tables.grid import open_grid
from fnngen.io.tables.options import TableOptions

type GenotypeSource = Dataset | StrPaths
FORMATS: dict[str, type[GenotypeFile]] = {
    "vcf": VcfFile,
    "bed": BedFileSet,
    "pgen": PgenFileSet,
    "bgen": BgenFile,
    "qtl2": Qtl2Cross,
}


def open_genotypes(
    path: StrPaths,
    region: Regions = None,
    options: TableOptions = DEFAULT_OPTIONS,
    model_variants: pd.DataFrame | None = None,
    header: SeriesHeader | None = None,
) -> GenotypeFile:
    """Open a file, several, or those of a `{chrom}` pattern, to be read whole or block by block.

    Several files keep the samples of `header`, if an earlier pass gave one.
    """
    paths = expand_genotype_paths(path)
    regions = parse_regions(region)
    for file in (file for match in paths for file in list_genotype_files(match.path)):
        if file.is_fifo() or file.is_char_device():
            raise InputError(
                f"{file} is a pipe or a device, and genotypes are read in more than one pass. "
                "Save them to a file, and name that."
            )
        if not file.is_file():
            raise InputError(f"There is no genotype file {file}.")
    sites = None if model_variants is None else ModelSites(model_variants)

    def open_paths(selected: Sequence[Region]) -> GenotypeFile:
        open_file = partial(_open_file, regions=selected, options=options, sites=sites)
        if len(paths) == 1:
            return open_file(paths[0].path, None)
        name = Path(format_genotype_paths(path))
        return GenotypeSeries(name, selected, sites, options, paths, open_file, header)

    if any(normalize_chromosome_name(match.chrom or "") == "X" for match in paths):
        return open_paths(regions)  # a pattern's other files need not be searched for X
    return open_regions(open_paths, regions)


def _open_file(
    path: Path,
    chromosomes: Chromosomes | None,
    regions: Sequence[Region],
    options: TableOptions,
    sites: ModelSites | None,
) -> GenotypeFile:
    files = list_genotype_files(path)
    format_name = detect_genotype_format(files[0])
    if options.map and format_name not in ("table", "qtl2"):
        raise InputError(f"--map applies to tables and crosses, but {path} has its own positions.")
    if format_name != "table":
        return FORMATS[format_name](files[0], regions, sites, options, chromosomes)
    header_names = SAMPLE_ID_COLUMNS + POSITION_COLUMNS
    grid = open_grid(files[0], separator=options.separator, names=header_names)
    grid = transpose_if_rotated(grid)
    reader_class = QtlCross if is_qtl_csv(grid) else GenotypeTable
    return reader_class(grid, files[0], regions, sites, options, chromosomes)


def is_cross(source: object, genotypes: Dataset | GenotypeFile) -> bool:
    """Return whether `source` is a cross of R/qtl or R/qtl2, which holds phenotypes too.

    A text file can be one only if `genotypes` come from a cross, since its layout is ambiguous.
    """
    if not isinstance(source, str | PathLike) or not (path := Path(source).expanduser()).is_file():
        return False
    if path.suffix.lower() in CONTROL_SUFFIXES or is_zipped_cross(path):
        return True
    with suppress(InputError):  # the table reader reports the error
        return genotypes.cross and is_qtl_csv(transpose_if_rotated(open_grid(path)))
    return False


def read_cross_tables(
    path: StrPath, covariates: Collection[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Read a cross's phenotypes, and its covariates: the named columns, or by default sex."""
    file = Path(path).expanduser()
    if detect_genotype_format(file) == "qtl2":
        return Qtl2Tables(file).read_tables(covariates)
    return QtlCross(transpose_if_rotated(open_grid(file)), file).read_tables(covariates)


def read_genotypes(
    path: StrPaths,
    region: Regions = None,
    allow_empty: bool = False,
    *,
    missing: str | int | Collection[str | int] = (),
    separator: str | None = None,
    map: StrPath | None = None,
    skip_check: str | Collection[str] = (),
) -> Dataset:
    """Read the biallelic variants of a genotype file, in the file's order.

    It may be a VCF, BCF, PLINK 1 or 2, BGEN, R/qtl, R/qtl2 or HapMap file, or a table.

    Args:
        path: The file. A PLINK set may be named by any of its files, or by their prefix. A list of
            files, or a pattern such as `chr{chrom}.pgen`, is read as one file.
        region: One region or several, each written `17`, `chr17:7,400,000-7,500,000` or
            `NAME=17:7400000-7500000`. By default, the whole file.
        allow_empty: Accept a region that has no variants.
        missing: Further codes for a missing call in a table, such as -1.
        separator: The delimiter of a table, if it cannot be detected.
        map: A file of chromosomes and positions, for a table that has none.
        skip_check: The names of plausibility checks that should warn instead of refusing.

    Returns:
        A data set without phenotypes, whose dosages count ALT. A haploid call counts once.
        If records failed a `FILTER`, its `variants` mark them as `failed`; no analysis uses those.

    Examples:
        >>> from fnngen import read_genotypes
        >>> read_genotypes("genotypes.vcf", region="1:1-2,000,000")
        Dataset(300 samples × 60 variants)
    """
    options = TableOptions.from_keywords(
        missing=_to_strings(missing),
        separator=separator,
        map=map,
        skip_check=_to_strings(skip_check),
    )
    return open_genotypes(path, region, options).read(allow_empty, keep_failed=True)


def read_genotypes_at(
    path: StrPaths, variants: pd.DataFrame, options: TableOptions = DEFAULT_OPTIONS
) -> Dataset:
    """Read a file's calls at the sites of a model's `variants`, from records of any kind."""
    return open_genotypes(path, options=options, model_variants=variants).read(allow_empty=True)


def load_genotypes(
    source: GenotypeSource, region: Regions = None, options: TableOptions = DEFAULT_OPTIONS
) -> Dataset:
    """Return the usable genotypes of a file, or of a `Dataset` that is already read."""
    if isinstance(source, np.ndarray | pd.DataFrame):
        raise InputError(
            "Genotypes are a file, or come from `read_genotypes`. For arrays, use FNN."
        )
    if not isinstance(source, Dataset):
        return open_genotypes(source, region, options).read()
    if parse_regions(region):
        raise InputError("These genotypes are already read: pass `region` to `read_genotypes`.")
    return drop_failed_records(source)


def _to_strings(values: str | int | Collection[str | int]) -> list[str]:
    return [str(values)] if isinstance(values, str | int) else list(map(str, values))
