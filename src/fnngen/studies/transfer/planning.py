"""The figures, experiments and input files that the `transfer` block of the config selects."""

from collections.abc import Mapping
from typing import Any

from fnngen.errors import InputError
from fnngen.jobs.plans import list_reading_files

STAND_IN_GENES = [f"gene{number}" for number in range(1, 6)]
# figure: {experiment: the target cohort that it needs}
FIGURE_EXPERIMENTS = {
    "fig4_3": {"constraint": "near"},
    "fig4_4": {"penalty": "near"},
    "fig4_5": {"distant": "distant"},
    "fig4_6": {"near": "near"},
    "fig4_7": {"study": "study"},
    "other_snps": {"fnn-near": "near", "fnn-study": "study"},
    "solvers": {"solvers": "near"},
}


def plan_figures(settings: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return each figure's experiments for which the target cohort is configured."""
    cohorts = settings["cohorts"]
    if (cohorts or settings["genes"]) and not (
        settings["genes"] and "source" in cohorts and len(cohorts) > 1
    ):
        raise InputError(
            "To run `transfer` on your files, give its `genes`, and `source` and at least one "
            "target among its `cohorts`."
        )
    plan = {
        figure: [name for name, target in targets.items() if not cohorts or target in cohorts]
        for figure, targets in FIGURE_EXPERIMENTS.items()
    }
    if not settings["adam_splits"]:
        del plan["solvers"]
    return {figure: experiments for figure, experiments in plan.items() if experiments}


def list_gene_inputs(settings: Mapping[str, Any], gene: str) -> list[str]:
    return [
        path
        for options in settings["cohorts"].values()
        for path in list_reading_files(options | {"region": settings["genes"][gene]})
    ]
