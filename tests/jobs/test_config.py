from pathlib import Path

import pytest
from snakemake.cli import parse_config
from snakemake.settings.types import ConfigSettings

from fnngen.errors import InputError
from fnngen.jobs.config import load_config
from fnngen.jobs.raw_config import read_raw_config

ROOT = Path(__file__).parents[2]
FILES = "genotypes: g.vcf, phenotypes: p.csv"


@pytest.fixture
def load_test_config(tmp_path):
    """Return a function that loads the config from YAML `text` and `--config` `arguments`."""

    def load(text, *arguments):
        (file := tmp_path / "config.yaml").write_text(text)
        overrides = ConfigSettings(parse_config(arguments), [file]).overwrite_config
        schema = ROOT / "workflow/schemas/config.schema.yaml"
        raw = read_raw_config([file], arguments)
        return load_config(overrides, ROOT / "config/config.yaml", schema, raw)

    return load


@pytest.mark.parametrize(
    "name", ["2027_01_04", "2027-01-04", "007", "1.10", "1e3", "0x1F", "yes", "True", "Off", "2027"]
)
def test_names_are_not_coerced_by_yaml(load_test_config, name):
    assert load_test_config(f"outdir: {name}")["outdir"] == name
    assert load_test_config("outdir: other", f"outdir={name}")["outdir"] == name
    block = f"{{{name}: {{{FILES}, case: {name}, value: [{name}], change: yes}}}}"
    for config in (
        load_test_config(f"comparisons: {block}"),
        load_test_config("{}", f"comparisons={block}"),
    ):
        comparison = config["comparisons"][name]
        assert (comparison["case"], comparison["value"], comparison["change"]) == (
            name,
            [name],
            True,
        )


def test_missing_codes_and_regions_are_not_coerced_by_yaml(load_test_config):
    comparison = f"comparisons: {{a: {{{FILES}, missing: [-9, NULL, no], region: 17:30}}}}"
    entry = load_test_config(comparison)["comparisons"]["a"]
    assert (entry["missing"], entry["region"]) == (["-9", "NULL", "no"], "17:30")


@pytest.mark.parametrize("true_text", ["true", "True", "yes"])
def test_command_line_strings_are_converted(load_test_config, true_text):
    config = load_test_config(
        "{}", f"clip={true_text}", "simulation={models: {nn: {lambdas: [1e-2]}}}"
    )
    assert config["clip"] is True
    assert config["simulation"]["models"] == {"nn": {"lambdas": [0.01]}}


def test_home_directory_is_expanded_in_every_path(load_test_config, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ann")
    files = "genotypes: ~/g.vcf, phenotypes: ~/p.csv"
    config = load_test_config(
        f"""
        mirror: ~/mirror
        panels: {{a: {{genotypes: ~/g.vcf}}}}
        comparisons: {{a: {{{files}, covariates: ~/c.csv, blocks: ~/b.det}}}}
        cohorts: {{smoking: {{files: {{{files}}}}}}}
        transfer: {{cohorts: {{source: {{{files}}}}}}}
        """,
        "outdir=~/out",
    )
    assert "~" not in str(config)
    assert config["outdir"] == "/home/ann/out"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("simulation: {models: {fnn: {hiden: 3}}}", "Did you mean 'hidden'"),
        ("beyond: {models: {gblub: {}}}", "beyond.models.*Did you mean 'gblup'"),
        ("imaging: {models: {ldcnn: {hidden: many}}}", "hidden.*'many'"),
        (f"comparisons: {{a: {{{FILES}, models: [fmn]}}}}", "Unknown model 'fmn'"),
        (f"comparisons: {{a: {{{FILES}, region: ['1', '2:900-100']}}}}", "a.region.*2:900-100"),
        ("panels: {a: {genotypes: g.vcf, region: '17:x-y'}}", "a.region.*17:x-y"),
        ("transfer: {genes: {APOE: '19:x'}}", "APOE.*19:x"),
    ],
)
def test_invalid_config_raises_input_error(load_test_config, text, message):
    with pytest.raises(InputError, match=message):
        load_test_config(text)


@pytest.mark.parametrize(
    ("text", "device"),
    [("{}", "cpu"), ("gpu_partition: a100", "auto"), ("{gpu_partition: a, device: cpu}", "cpu")],
)
def test_only_gpu_partition_changes_default_device(load_test_config, text, device):
    assert load_test_config(text)["device"] == device
