"""The number of replicates per job of a scenario, and each job's time and memory."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fnngen.errors import make_unknown_name_error
from fnngen.jobs.config import check_panel
from fnngen.simulate.scenarios import POINT_COUNTS, Scenario

REPLICATES_PER_JOB = {"fast": 500, "adadelta": 25}


class Cost(NamedTuple):
    minutes: float
    gigabytes: float


def estimate_fit_cost(wildcards: Any, model_count: int) -> Cost:
    """Return a conservative estimate for one job of a simulation scenario."""
    scenario = Scenario.parse(wildcards.scenario)
    replicate_count = int(wildcards.last) - int(wildcards.first) + 1
    point_count = POINT_COUNTS[scenario.shape]
    seconds = {"fast": 0.03, "adadelta": 3}[wildcards.solver] * model_count
    seconds *= 1 + point_count / 100 + scenario.p / 500
    data_gigabytes = replicate_count * 250 * (scenario.p + 4 * point_count) / 1e9
    return Cost(replicate_count * seconds / 60, 2 + 2 * data_gigabytes + scenario.p / 2000)


def choose_batch_size(scenario: Scenario, solver: str, device: str) -> int | None:
    """Return a batch size above the runner's default if interpreter overhead dominates a step."""
    is_small = scenario.shape != "matrix" and scenario.p <= 500
    return 20 if is_small and (solver, device) == ("fast", "cpu") else None


def get_replicates_per_job(wildcards: Any, config: Mapping[str, Any]) -> int:
    """Validate the wildcards of a scenario's table, and return the number of replicates per job."""
    check_panel(wildcards.panel, config)
    if wildcards.solver not in REPLICATES_PER_JOB:
        raise make_unknown_name_error("solver", wildcards.solver, REPLICATES_PER_JOB)
    Scenario.parse(wildcards.scenario, wildcards.panel)
    size = REPLICATES_PER_JOB[wildcards.solver]
    return max(size, 100) if config["device"] == "cuda" else size  # a GPU needs a large batch
