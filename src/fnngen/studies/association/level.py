"""How often the score test rejects a true null at 5%, for variants and for genes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from fnngen.association.score.genes import compute_gene_p_values
from fnngen.association.score.null_model import NullModel
from fnngen.data.dataset import Dataset
from fnngen.seeds import make_generator
from fnngen.studies.association.calibration import SIGNIFICANCE_LEVEL
from fnngen.studies.association.cohorts import DESIGNS, Cohort, list_autosomes, simulate_on_genome

TRAITS_PER_REPLICATE = 20
TRAITS_WITHOUT_KINSHIP = 2  # the first of each replicate are also tested without their kinship


def run_replicates(replicates: range, seed: int) -> pd.DataFrame:
    """A row for each null trait of each of `DESIGNS`."""
    return pd.concat(
        _run_design(design, make_cohort, replicates, seed)
        for design, make_cohort in DESIGNS.items()
    )


def run_genome_replicates(genome: Dataset, replicates: range, seed: int) -> pd.DataFrame:
    """A row for each null trait on real genotypes. The replicates share one random autosome."""

    def make_cohort(rng: np.random.Generator) -> Cohort:
        return simulate_on_genome(genome, rng.choice(list_autosomes(genome)), rng)

    return _run_design("real structure", make_cohort, replicates, seed)


def summarise_rejections(rejections: pd.DataFrame) -> pd.DataFrame:
    """Each design's mean over its traits, whose number is the standard errors' sample size."""
    groups = rejections.groupby("design", sort=False)
    table = groups.mean().join(groups[["variants", "gene"]].sem().add_suffix("_se"))
    return groups.size().to_frame("traits").join(table).reset_index()


def _run_design(
    design: str, make_cohort: Callable[[np.random.Generator], Cohort], replicates: range, seed: int
) -> pd.DataFrame:
    """A row for each trait, tested against a gene of its own and that gene's variants."""
    cohort = make_cohort(make_generator(seed, "level", design, "cohort", replicates[0]))
    rows = []
    for replicate in replicates:
        rng = make_generator(seed, "level", design, replicate)
        for trait_index in range(TRAITS_PER_REPLICATE):
            trait = cohort.draw_trait(rng)
            dosages = cohort.draw_gene(rng)
            null = cohort.fit_null_model(trait)
            row = {"design": design, "variants": _compute_rejection_rate(null, dosages)}
            for name, p in compute_gene_p_values(null, dosages, np.arange(len(dosages))).items():
                row["gene" + name.removeprefix("p")] = int(p <= SIGNIFICANCE_LEVEL)
            row["without_kinship"] = np.nan
            if cohort.kinship is not None and trait_index < TRAITS_WITHOUT_KINSHIP:
                unadjusted = replace(cohort, kinship=None).fit_null_model(trait)
                row["without_kinship"] = _compute_rejection_rate(unadjusted, dosages)
            rows.append(row)
    return pd.DataFrame(rows)


def _compute_rejection_rate(null: NullModel, dosages: np.ndarray) -> float:
    log_p = null.test(dosages).joint_log_p
    return float(np.mean(log_p[~np.isnan(log_p)] <= np.log(SIGNIFICANCE_LEVEL)))
