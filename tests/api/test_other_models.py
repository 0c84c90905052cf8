"""The models from outside the dissertation, through `fit`, `predict` and `compare`."""

from contextlib import chdir

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import fnngen
from fnngen.cli import app
from fnngen.io.genotypes.writing import write_vcf
from fnngen.models import make_model

FEW_EPOCHS = {"max_epochs": 2}
BLOCKS = "CHR BP1 BP2 KB NSNPS SNPS\n17 7400000 7401500 1.501 4 .|.|.|.\n"


@pytest.mark.parametrize(
    "name", ["mean", "linear", "ridge", "lasso", "brnn", "brnn-g", "ldcnn", "cnn"]
)
def test_loaded_model_matches_fitted_model(study, tmp_path, name):
    fitted = fnngen.fit(**study, model=make_model(name, **FEW_EPOCHS if "nn" in name else {}))
    fitted.save(tmp_path / "model.npz")
    before, after = (
        model.predict(study["genotypes"], study["covariates"], at="62,70").predicted
        for model in (fitted, fnngen.load(tmp_path / "model.npz"))
    )
    assert_allclose(after, before, rtol=0)


def test_plink_blocks_span_dropped_variant(study, tmp_path):
    genotypes = study["genotypes"]
    dosages = genotypes.genotypes.copy()
    dosages[:, 1] = 0
    arguments = "--genotypes g.vcf --phenotypes p.csv --blocks g.blocks.det --set max_epochs=2"
    with chdir(tmp_path):
        write_vcf(
            type(genotypes)(dosages, variants=genotypes.variants, samples=genotypes.samples),
            "g.vcf",
        )
        study["phenotypes"].to_csv("p.csv", index=False)
        (tmp_path / "g.blocks.det").write_text(BLOCKS)
        for command in (
            f"fit {arguments} --model ldcnn --out model.npz --plots plots",
            f"compare {arguments} --models brnn,ldcnn --replicates 2 --out compared",
        ):
            result = CliRunner().invoke(app, command, catch_exceptions=False)
            assert result.exit_code == 0, result.output
    blocks = pd.read_csv(tmp_path / "plots/importance.tsv", sep="\t").sort_values("block")
    assert blocks.variants.tolist() == [3] + [1] * 8
    assert blocks.position.iloc[0] == "7400000|7401000|7401500"
    assert set(pd.read_csv(tmp_path / "compared/metrics.tsv", sep="\t").model) == {"brnn", "ldcnn"}
