"""The comparisons that the workflow runs on files."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from fnngen.errors import InputError
from fnngen.files import list_paths
from fnngen.io.genotypes.paths import list_all_genotype_files
from fnngen.jobs.config import check_panel
from fnngen.models import DEFAULT_COMPARED_MODELS, get_registered_name, split_entry


class Plan(NamedTuple):
    reading: dict[str, Any]  # the arguments of `read_cohort`
    models: dict[str, dict[str, Any]]
    title: str
    figure: str = "comparison"
    response: str | None = None  # `standardised` or `log standardised`, as in the dissertation

    def files(self) -> list[str]:
        return list_reading_files(self.reading)


def list_reading_files(reading: Mapping[str, Any]) -> list[str]:
    """Every file that the arguments of `read_cohort` name, the genotypes first."""
    keys = ("phenotypes", "covariates", "blocks", "map")
    tables = [path for key in keys for path in list_paths(reading.get(key))]
    genotype_files = list_all_genotype_files(reading["genotypes"], reading.get("region"))
    return list(map(str, [*genotype_files, *tables]))


def make_user_plans(config: Mapping[str, Any]) -> dict[str, Plan]:
    """By directory under `outdir`."""
    plans = {}
    for name, given in config["comparisons"].items():
        reading = {key: value for key, value in given.items() if key != "models"}
        models = make_model_entries(given.get("models", DEFAULT_COMPARED_MODELS), config)
        plans[f"comparisons/{name}"] = Plan(reading, models, str(name))
    return plans


def list_panel_files(config: Mapping[str, Any], name: str) -> list[str]:
    """The files of one of the user's own panels."""
    check_panel(name, config)
    return list_reading_files(config["panels"][name])


def require_comparison_results(
    plans: Mapping[str, Plan], results: Mapping[str, list[str]]
) -> list[str]:
    """The results of a user's comparisons, of which there must be one."""
    if not plans:
        raise InputError("No `comparisons` are declared. Pass their file with --configfile.")
    return [path for directory in plans for path in results[directory]]


def make_model_entries(
    models: Iterable[str], config: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """A `models` list or mapping as a mapping, in which each network has the config's solver."""
    entries = models if isinstance(models, Mapping) else {name: {} for name in models}
    return {
        label: get_solver_setting(split_entry(label, entry)[0], config) | entry
        for label, entry in entries.items()
    }


def get_solver_setting(model: str, config: Mapping[str, Any]) -> dict[str, Any]:
    """The config's solver as a setting, if the model is a network."""
    return {"solver": config["solver"]} if get_registered_name(model) in ("nn", "fnn") else {}
