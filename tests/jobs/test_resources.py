from types import SimpleNamespace

import pytest

from fnngen.jobs.resources import estimate_resources, estimate_threads
from fnngen.studies.simulation.costs import REPLICATES_PER_JOB, estimate_fit_cost
from fnngen.studies.simulation.layouts import PUBLISHED_SCENARIOS

CPU_CONFIG = {"device": "auto", "gpu_partition": None}


def estimate_cost(scenario, solver):
    last = REPLICATES_PER_JOB[solver]
    return estimate_fit_cost(
        SimpleNamespace(scenario=str(scenario), solver=solver, first=1, last=last), 3
    )


def test_retry_doubles_resources():
    resources = estimate_resources(lambda wildcards: wildcards.size, 2, False, CPU_CONFIG)
    small = SimpleNamespace(size=1)
    large = SimpleNamespace(size=10)
    assert resources["runtime"](small, 1) < resources["runtime"](large, 1)
    for resource in resources.values():
        assert resource(large, 3) == 2 * resource(large, 2) == 4 * resource(large, 1)
    assert [estimate_threads(100, attempt) for attempt in (1, 2, 9)] == [2, 4, 8]


@pytest.mark.parametrize("solver", REPLICATES_PER_JOB)
def test_published_scenarios_take_minutes_on_one_thread(solver):
    for scenario in PUBLISHED_SCENARIOS:
        minutes = estimate_cost(scenario, solver).minutes
        assert 0.5 < minutes < 30
        assert estimate_threads(minutes, 1) == 1


@pytest.mark.parametrize(
    ("uses_gpu", "config", "expected"),
    [
        (True, {}, {}),
        (True, {"device": "cuda"}, {"gpu": 1}),
        (True, {"gpu_partition": "a100"}, {"gpu": 1, "slurm_partition": "a100"}),
        (True, {"gpu_partition": "a100", "device": "cpu"}, {}),
        (False, {"gpu_partition": "a100"}, {}),
    ],
)
def test_gpu_request_depends_on_rule_and_config(uses_gpu, config, expected):
    resources = estimate_resources(1, 1, uses_gpu, CPU_CONFIG | config)
    assert {key: resources[key] for key in resources.keys() - {"runtime", "mem_mb"}} == expected


def test_memory_estimate_is_divided_for_per_cpu_sites():
    per_core = estimate_resources(
        1, 6, False, CPU_CONFIG, default_resources={"mem_mb_per_cpu": 500}
    )["mem_mb_per_cpu"]
    assert [per_core(None, attempt, threads=2) for attempt in (1, 2)] == [3000, 6000]
