"""The QTL of three real crosses, by the score test with its defaults."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from fnngen.association.genome import scan_genome
from fnngen.association.inputs import read_scan_inputs
from fnngen.association.null_models import estimate_relatedness
from fnngen.association.options import ScanOptions
from fnngen.association.results import GenomeResults
from fnngen.files import StrPath
from fnngen.studies.association.calibration import SIGNIFICANCE_LEVEL

MAP_UNITS = {"moore": "cM", "grav2": "cM", "gough": "Mb"}  # of `position` / 10⁶
# By cross and chromosome, from Kwak et al. (2014).
PUBLISHED_POSITIONS = {("moore", "1"): 62, ("moore", "3"): 76, ("moore", "4"): 39}


def scan_cross(path: StrPath) -> pd.DataFrame:
    inputs = read_scan_inputs(ScanOptions(genotypes=path, phenotypes=path))
    with TemporaryDirectory() as directory:
        scan_genome(inputs, estimate_relatedness(inputs), None, Path(directory))
        return pd.concat(GenomeResults([Path(directory)]).iter_variant_tables())


def find_peaks(scans: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the top marker of each chromosome that is significant or has a published QTL."""
    tables = []
    for cross, variants in scans.items():
        leads = variants.loc[variants.groupby("chrom").statistic.idxmax()].sort_values("p")
        positions = [PUBLISHED_POSITIONS.get((cross, chrom)) for chrom in leads.chrom]
        published = pd.Series(positions, leads.index, float)
        table = leads.assign(
            cross=cross, place=leads.position / 1e6, published=published, unit=MAP_UNITS[cross]
        )
        tables.append(table[(leads.p_site <= SIGNIFICANCE_LEVEL) | published.notna()])
    columns = ["cross", "chrom", "place", "published", "unit", "variant", "p", "p_site"]
    return pd.concat(tables)[[*columns, "p_level", "p_slope", "p_curve"]]
