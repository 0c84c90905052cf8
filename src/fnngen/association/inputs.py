"""The inputs of a scan of a user's files, read once for any method."""

import logging
from dataclasses import dataclass

from fnngen.association.cohort import ScanCohort, read_scan_cohort
from fnngen.association.genotype_source import GenotypeSource
from fnngen.association.options import ScanOptions
from fnngen.data.regions import Region
from fnngen.io.gene_lists import read_genes

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScanInputs:
    """The options of a scan, and the contents of the files that they name."""

    options: ScanOptions
    genotypes: GenotypeSource
    cohort: ScanCohort
    genes: list[Region]
    variant_count: int | None  # of the whole file, if its format records it


def read_scan_inputs(options: ScanOptions) -> ScanInputs:
    """Read everything but the genotype calls, so that a faulty table fails before any long pass."""
    genotypes = GenotypeSource(options)
    file = genotypes.open(options.region)
    cohort = read_scan_cohort(file, options.phenotypes, options.covariates, **options.table_options)
    genes = read_genes(options.genes) if options.genes else []
    if genes:
        logger.info("%s: %s genes.", options.genes, f"{len(genes):,}")
    return ScanInputs(options, genotypes, cohort, genes, file.variant_count)
