"""The files, models and titles of Figures 2.5 and 2.6, and of the mice."""

from collections.abc import Mapping
from typing import Any

from fnngen.jobs.plans import Plan, get_solver_setting
from fnngen.models import parse_model_name

MODEL_NAMES = ("flm", "nn1", "nn2", "fnn1", "fnn2")
# trait: (phenotype column, start and stop index of the 150 SNPs around its strongest locus)
MICE_LOCI = {"hdl": ("Biochem.HDL", 725, 875), "alp": ("Biochem.ALP", 3004, 3154)}


def make_cohort_plans(config: Mapping[str, Any]) -> dict[str, Plan]:
    """Plan Figures 2.5 and 2.6, each on the user's files or else on a simulated stand-in."""
    # With λ ≥ 10³, the fast solver's ridge would shrink the gene's effect to zero.
    hippocampus_fnn = {
        "n_basis": 15,
        "n_output_basis": 10,
        "lambdas": _make_lambda_grid(3),
        "ridge": 0,
    }
    model_settings: dict[str, dict[str, Any]] = {
        "smoking": {
            "flm": {"n_basis": 8, "lambdas": _make_lambda_grid(-1)},
            "nn": {"hidden": 8, "lambdas": _make_lambda_grid(-1)},
            "fnn": {
                "n_basis": 8,
                "hidden": 8,
                "n_output_basis": 8,
                "lambdas": _make_lambda_grid(-1),
            },
        },
        "hippocampus": {
            "flm": {"n_basis": 15},
            "nn": {"hidden": 10, "lambdas": _make_lambda_grid(0)},
            "fnn": {"hidden": 10, **hippocampus_fnn},
        },
    }
    plans = {}
    for name, figure_number, title, cohort in (
        ("smoking", 5, "Smoking quantity by age", "SAGE"),
        ("hippocampus", 6, "Change in hippocampus volume", "ADNI"),
    ):
        user_files = config["cohorts"][name]["files"]
        files = user_files or get_stand_in_paths(config["outdir"], name)
        source_label = "Your own files" if user_files else f"Simulated stand-in for {cohort}"
        plans[f"cohorts/{name}" if user_files else f"cohorts/{name}-simulated"] = Plan(
            {"change": name == "hippocampus", **files},
            _configure_models(model_settings[name], config),
            f"Figure 2.{figure_number}. {title}\n{source_label}",
            f"fig2_{figure_number}",
            "log standardised" if user_files and name == "smoking" else "standardised",
        )
    return plans


def make_mice_plans(config: Mapping[str, Any]) -> dict[str, Plan]:
    return {
        f"cohorts/mice-{trait}": Plan(
            {**get_mice_paths(config["outdir"], trait), "family": "cage"},
            _configure_models({"nn": {"hidden": 10}, "fnn": {"hidden": 10}}, config),
            f"{trait.upper()} in heterogeneous stock mice\n150 SNPs chosen on the same animals",
            response="standardised",
        )
        for trait in MICE_LOCI
    }


def get_stand_in_paths(output_directory: str, name: str) -> dict[str, str]:
    directory = f"{output_directory}/cohorts/data/{name}-simulated"
    files = {"genotypes": f"{directory}/genotypes.vcf", "phenotypes": f"{directory}/phenotypes.csv"}
    return files | ({"covariates": f"{directory}/covariates.csv"} if name == "smoking" else {})


def get_mice_paths(output_directory: str, trait: str) -> dict[str, str]:
    directory = f"{output_directory}/cohorts/data/mice-{trait}"
    return {"genotypes": f"{directory}/genotypes.vcf", "phenotypes": f"{directory}/phenotypes.csv"}


def _make_lambda_grid(min_exponent: int) -> list[float]:
    return [10.0**exponent for exponent in range(min_exponent, min_exponent + 5)]


def _configure_models(settings: Mapping[str, Any], config: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: {"coding": "additive"}
        | ({} if name == "flm" else {"tuning": "holdout"})
        | get_solver_setting(name, config)
        | settings.get(parse_model_name(name)[0], {})
        for name in MODEL_NAMES
    }
