"""One gene in the transfer study's cohorts: read from users' files, and stored between jobs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fnngen.data.dataset import Dataset
from fnngen.data.recoding import impute_like, recode_dataset
from fnngen.data.variants import make_variant_table
from fnngen.errors import InputError
from fnngen.files import StrPath, write_atomically
from fnngen.io.cohort import read_cohort
from fnngen.validation.model_inputs import check_allele_orientation

_STORED_FIELDS = ("genotypes", "phenotypes", "positions", "groups")


def read_gene(gene: str, region: str, files: Mapping[str, Mapping[str, Any]]) -> dict[str, Dataset]:
    """Read the variants that all cohorts have. Counted alleles and means are the source's."""
    cohorts = {name: read_cohort(**options, region=region) for name, options in files.items()}
    source_variants = cohorts["source"].with_frequencies().variants
    for name, data in cohorts.items():
        check_allele_orientation(data, source_variants, files[name].get("skip_check", ()))
    presence_masks = [
        ~data.aligned_to(source_variants).variants.absent for data in cohorts.values()
    ]
    if not (is_shared := np.all(presence_masks, axis=0)).any():
        raise InputError(f"The cohorts share no variant of {gene}. Check their genome builds.")
    for name, data in cohorts.items():
        if data.phenotypes.shape[1] > 1 or data.visits is not None or data.binary:
            raise InputError(f"The cohort '{name}' needs one quantitative trait: set its `value`.")
    variants = recode_dataset(cohorts["source"].take_variants(is_shared)).variants
    return {name: impute_like(data.aligned_to(variants), {}) for name, data in cohorts.items()}


def save_gene(cohorts: Mapping[str, Dataset], path: StrPath) -> None:
    arrays = {
        f"{name}.{field}": getattr(data, field)
        for name, data in cohorts.items()
        for field in _STORED_FIELDS
        if getattr(data, field) is not None
    }
    with write_atomically(path) as temporary_path:
        np.savez(temporary_path, allow_pickle=False, **arrays)


def load_gene(gene: str, path: StrPath) -> dict[str, Dataset]:
    fields_by_cohort: dict[str, dict[str, Any]] = {}
    with np.load(path) as arrays:
        for key, values in arrays.items():
            name, field = key.split(".")
            fields_by_cohort.setdefault(name, {})[field] = values
    return {
        name: Dataset(
            variants=make_variant_table(position=cohort_fields.pop("positions")),
            **cohort_fields,
            traits=(gene,),
        )
        for name, cohort_fields in fields_by_cohort.items()
    }
