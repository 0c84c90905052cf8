"""The tutorial's simulated cohort: small, with effects large enough to show in a plot."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fnngen.files import write_table
from fnngen.io.genotypes.writing import write_vcf
from fnngen.seeds import derive_seed, make_generator
from fnngen.simulate.scaling import standardise
from fnngen.simulate.standins import mix_components, simulate_named_gene

EXAMPLE_FILES = ("genotypes.vcf", "phenotypes.csv", "covariates.csv", "diagnoses.csv")
SAMPLE_COUNT = 300
SNP_COUNT = 60
VISIT_COUNT = 5
MISSING_CALL_RATE = 0.01


def write_example(directory: Path, seed: int = 1) -> list[Path]:
    """Write a cohort whose score declines with age, faster with minor alleles in one region."""
    paths = [directory / name for name in EXAMPLE_FILES]
    rng = make_generator(seed, "example")
    gene = simulate_named_gene({"EUR": SAMPLE_COUNT}, derive_seed(seed, "example"), rng, SNP_COUNT)
    burden = standardise(gene.genotypes @ np.exp(-(((np.arange(SNP_COUNT) - 40) / 6) ** 2)))
    is_female = rng.random(SAMPLE_COUNT) < 0.5

    sample_indices = np.arange(SAMPLE_COUNT).repeat(VISIT_COUNT)
    scheduled_ages = np.tile(np.linspace(55, 80, VISIT_COUNT), SAMPLE_COUNT)
    ages = scheduled_ages + rng.uniform(0, 5, len(sample_indices))
    decline = ((ages - 55) / 30) ** 2
    components = [
        (-decline, 0.35),
        (-decline * burden[sample_indices], 0.3),
        (is_female[sample_indices], 0.05),
        (rng.standard_normal(SAMPLE_COUNT)[sample_indices], 0.1),
    ]
    scores = 100 + 15 * mix_components(components, rng)
    is_case = mix_components([(burden, 0.4)], rng) > 0.5
    sites = rng.choice(list("ABC"), SAMPLE_COUNT)

    tables = [
        {"sample": gene.samples[sample_indices], "time": ages.round(1), "value": scores.round(1)},
        {"sample": gene.samples, "sex": np.where(is_female, "F", "M"), "site": sites},
        {"sample": gene.samples, "diagnosis": np.where(is_case, "case", "control")},
    ]
    is_missing = rng.random(gene.genotypes.shape) < MISSING_CALL_RATE
    write_vcf(replace(gene, genotypes=np.where(is_missing, np.nan, gene.genotypes)), paths[0])
    for table, path in zip(tables, paths[1:], strict=True):
        write_table(pd.DataFrame(table), path)
    return paths
