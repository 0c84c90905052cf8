"""Each plausibility check of the API names an option, and that option overrides it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fnngen
from fnngen.cli import app
from fnngen.errors import InputError
from fnngen.io.genotypes.writing import write_vcf


@pytest.fixture(scope="module")
def model(study):
    return fnngen.fit(**study)


def assert_skippable(call, check_name, caplog):
    with pytest.raises(InputError, match=f"--skip-check {check_name}"):
        call()
    result = call(skip_check=check_name)
    assert f"Overridden by --skip-check {check_name}" in caplog.text
    return result


def rescale_covariate(study):
    return study["covariates"].assign(pc1=1000 * study["covariates"].pc1)


@pytest.mark.parametrize("argument", ["at", "covariates", "observed"])
def test_extrapolate_overrides_with_warning(model, study, argument, caplog):
    implausible = {
        "at": [95],
        "covariates": rescale_covariate(study),
        "observed": study["phenotypes"].assign(value=study["phenotypes"].value + 500),
    }
    inputs = {"covariates": study["covariates"], argument: implausible[argument]}
    with pytest.raises(InputError, match="--extrapolate"):
        model.predict(study["genotypes"], **inputs)
    assert model.predict(study["genotypes"], **inputs, extrapolate=True).predicted.notna().all()
    assert "Overridden by --extrapolate" in caplog.text


def test_max_absent_overrides_unless_all_variants_are_absent(model, study):
    half = study["genotypes"].take_variants(slice(6))
    with pytest.raises(InputError, match="--max-absent"):
        model.predict(half, study["covariates"])
    assert model.predict(half, study["covariates"], max_absent=0.5).predicted.notna().all()
    with pytest.raises(InputError, match="12 of the model's 12") as error:
        model.predict(half.with_variant_columns(chrom="2"), study["covariates"], max_absent=1)
    assert "--max-absent" not in str(error.value)


def test_dosage_scale_is_skippable(tmp_path, caplog):
    rng = np.random.default_rng(0)
    ids = pd.Index([f"s{index}" for index in range(100)], name="id")
    calls = pd.DataFrame(rng.binomial(2, 0.2, (100, 40)), ids).add_prefix("rs")
    path = tmp_path / "calls.csv"
    calls.to_csv(path)
    model = fnngen.fit(path, (calls.sum(axis=1) + rng.normal(size=100)).rename("y"), model="gblup")
    (calls // 2).to_csv(path)
    table = assert_skippable(
        lambda **options: model.predict(path, **options), "model-dosage-scale", caplog
    )
    assert len(table) == 100


@pytest.mark.parametrize(
    "check_name",
    ["source-build", "source-region", "cohort-absent-variants", "cohort-covariate-units"],
)
def test_transfer_check_is_skippable(model, study, check_name, caplog):
    ids = [f"rs{index}" for index in range(12)]
    source = replace(model, build="GRCh37", variants=model.variants.assign(id=ids))
    genotypes = study["genotypes"]
    overrides = {
        "source-build": {"genotypes": replace(genotypes, build="GRCh38")},
        "source-region": {"genotypes": genotypes.with_variant_columns(chrom="", id=ids)},
        "cohort-absent-variants": {"genotypes": genotypes.take_variants(slice(6))},
        "cohort-covariate-units": {"covariates": rescale_covariate(study)},
    }
    inputs = study | overrides[check_name]
    target = assert_skippable(
        lambda **options: fnngen.fit(**inputs, source=source, **options), check_name, caplog
    )
    table = target.predict(genotypes, inputs["covariates"], extrapolate=True)
    assert np.corrcoef(table.predicted, study["phenotypes"].value)[0, 1] > 0.8


def test_source_overlap_is_skippable(study, caplog):
    genotypes = study["genotypes"]
    source = fnngen.fit(
        **study, model=fnngen.FNN(n_basis=6, n_output_basis=5, hidden=4, max_iter=5, lambdas=1)
    )
    shifted = genotypes.with_variant_columns(position=genotypes.variants.position + 7)
    inputs = study | {"genotypes": shifted}
    target = assert_skippable(
        lambda **options: fnngen.fit(**inputs, source=source, **options), "source-overlap", caplog
    )
    assert target.variants.position.tolist() == shifted.variants.position[:-1].tolist()


def test_skip_check_reaches_plots_of_fit_command(model, study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("source.npz")
    write_vcf(study["genotypes"], "g.vcf")
    study["phenotypes"].to_csv("p.csv", index=False)
    rescale_covariate(study).to_csv("c.csv", index=False)
    command = (
        "fit --from source.npz --genotypes g.vcf --phenotypes p.csv --covariates c.csv "
        "--out target.npz --plots plots"
    )
    override = "--skip-check cohort-covariate-units"
    assert override in str(CliRunner().invoke(app, command).exception)
    assert CliRunner().invoke(app, f"{command} {override}", catch_exceptions=False).exit_code == 0
    assert (tmp_path / "plots/fitted.png").is_file()


@pytest.mark.parametrize(("chroms", "is_match"), [(["23"], True), (["23", "29"], False)])
def test_target_chromosome_23_is_x_only_for_human_codes(study, chroms, is_match):
    genotypes = study["genotypes"]
    on_x = genotypes.with_variant_columns(chrom="X", region="X")
    source = fnngen.fit(**study | {"genotypes": on_x})
    names = [chroms[0]] * 11 + [chroms[-1]]
    inputs = study | {"genotypes": genotypes.with_variant_columns(chrom=names, region=names)}
    if is_match:
        assert len(fnngen.fit(**inputs, source=source).variants) == 12
    else:
        with pytest.raises(InputError, match="where the target has no variant"):
            fnngen.fit(**inputs, source=source)
