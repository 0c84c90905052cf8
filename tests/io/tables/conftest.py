import numpy as np
import pytest

from fnngen.data.dataset import Dataset
from fnngen.io.cohort import match_tables
from fnngen.io.tables import parsing

SAMPLES = ["007", "008", "Zoë", *"abcde"]


@pytest.fixture(params=["small", "large"])
def read_tables(request, tmp_path, monkeypatch):
    """Match tables, given as text, to genotypes, with the parser for small or for large files."""
    if request.param == "large":
        monkeypatch.setattr(parsing, "MAX_TEXT_PARSE_BYTES", 0)

    def write_and_match(
        phenotypes,
        samples=SAMPLES,
        encoding="utf-8",
        covariates=None,
        names=("table.csv", "covariates.csv"),
        family_ids=None,
        min_samples=1,
        **options,
    ):
        tables = [phenotypes, covariates]
        for index, text in enumerate(tables):
            if isinstance(text, str):
                tables[index] = tmp_path / names[index]
                tables[index].write_bytes(text.encode(encoding))
        genotypes = Dataset(np.empty((len(samples), 0)), samples=samples, family_ids=family_ids)
        return match_tables(genotypes, *tables, min_samples=min_samples, **options)

    return write_and_match
