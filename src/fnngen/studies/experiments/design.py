"""The config's `experiments`, expanded into cells and validated before any job starts."""

from collections import Counter
from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any, NamedTuple

from fnngen.errors import InputError, make_unknown_name_error
from fnngen.jobs.config import check_panel
from fnngen.jobs.plans import make_model_entries
from fnngen.models import split_entry
from fnngen.simulate.scenarios import FUNCTIONS, MAX_SNPS, POINT_COUNTS, SAMPLE_COUNTS, SHAPES
from fnngen.studies.experiments.cells import Cell
from fnngen.user_code import get_source_path, import_object

DEFAULT_LEVELS = {"shape": "vector", "function": "polyno", "p": 200, "train": 200, "test": 200}
DEFAULT_SIGMA = 0.6
DEFAULT_MODELS = ("flm", "nn", "fnn")
MAX_CELLS = 10_000
REPLICATES_PER_JOB = 25


class Experiment(NamedTuple):
    cells: dict[str, Cell]  # by name, in the config's order
    models: dict[str, dict[str, Any]]
    replicate_count: int


class Fit(NamedTuple):
    """The work of one job."""

    cell: Cell
    models: dict[str, dict[str, Any]]  # one entry
    replicate_count: int

    @property
    def estimator(self) -> str:
        ((label, entry),) = self.models.items()
        return split_entry(label, entry)[0]

    def list_function_references(self) -> list[str]:
        return [self.cell.function] if get_source_path(self.cell.function) else []

    def list_source_files(self) -> list[str]:
        paths = map(get_source_path, (self.cell.function, self.estimator))
        return sorted({str(path) for path in paths if path})

    def estimate_minutes(self) -> float:
        """A rough bound, since the speed of a user's estimator is unknown."""
        cell = self.cell
        seconds = 2 + cell.train * (cell.p + 100) * POINT_COUNTS[cell.shape] ** 0.5 / 50_000
        is_adadelta = any(entry.get("solver") == "adadelta" for entry in self.models.values())
        return self.replicate_count * seconds * (10 if is_adadelta else 1) / 60

    def estimate_gigabytes(self) -> float:
        """For a batch of replicates, the rows drawn from the panel, and a few Gram matrices."""
        cell = self.cell
        sample_count = cell.train + cell.test
        data_bytes = sample_count * (160 * (cell.p + POINT_COUNTS[cell.shape]) + 20_000)
        return 2 + (data_bytes + 32 * min(cell.train, 10_000) ** 2) / 1e9


def plan_experiments(config: Mapping[str, Any]) -> dict[str, Experiment]:
    experiments = {}
    for name, settings in config["experiments"].items():
        try:
            experiments[name] = Experiment(
                _expand_cells(settings, config),
                make_model_entries(settings.get("models", DEFAULT_MODELS), config),
                settings.get("replicates", config["replicates"]),
            )
        except InputError as error:
            raise InputError(f"Config key 'experiments.{name}': {error}") from error
    return experiments


def find_experiment(experiments: Mapping[str, Experiment], wildcards: Any) -> Experiment:
    return _look_up("experiment", wildcards.experiment, experiments)


def find_fit(experiments: Mapping[str, Experiment], wildcards: Any) -> Fit:
    """The job that the wildcards `experiment`, `cell`, `label`, `first` and `last` name."""
    experiment = find_experiment(experiments, wildcards)
    return Fit(
        _look_up("cell", wildcards.cell, experiment.cells),
        {wildcards.label: _look_up("label", wildcards.label, experiment.models)},
        int(wildcards.last) - int(wildcards.first) + 1,
    )


def require_results(results: Mapping[str, list[str]]) -> list[str]:
    if not results:
        raise InputError("No `experiments` are declared. Pass their file with --configfile.")
    return [path for paths in results.values() for path in paths]


def _look_up[Value](kind: str, name: str, known: Mapping[str, Value]) -> Value:
    if name not in known:
        raise make_unknown_name_error(kind, name, known)
    return known[name]


def _expand_cells(settings: Mapping[str, Any], config: Mapping[str, Any]) -> dict[str, Cell]:
    if "sigma" in settings and "heritability" in settings:
        raise InputError("Give `sigma` or `heritability`, not both: each determines the noise.")
    noise_factor = "heritability" if "heritability" in settings else "sigma"
    given = {**DEFAULT_LEVELS, "panel": config["panel"], noise_factor: DEFAULT_SIGMA, **settings}
    levels: dict[str, Any] = {}
    for factor in Cell._fields:
        values: Any = given[factor] if isinstance(given.get(factor), list) else [given.get(factor)]
        # `1` and `1.0` must name the same cell, since seeds derive from the name.
        convert = {noise_factor: float, "p": int, "train": int, "test": int}.get(factor)
        levels[factor] = list(map(convert, values)) if convert else values
    if (cell_count := prod(map(len, levels.values()))) > MAX_CELLS:
        raise InputError(f"The design has {cell_count:,} cells; the limit is {MAX_CELLS:,}.")
    for shape in levels["shape"]:
        if shape not in SHAPES:
            raise make_unknown_name_error("shape", shape, SHAPES)
    for function in levels["function"]:
        _check_function(function)
    cells = [Cell(*combination) for combination in product(*levels.values())]
    for cell in cells:
        _check_panel_size(cell, config)
    name, count = Counter(cell.name for cell in cells).most_common(1)[0]
    if count > 1:
        raise InputError(f"Two cells have the name '{name}'. Give each function its own name.")
    return {cell.name: cell for cell in cells}


def _check_function(function: str) -> None:
    if get_source_path(function):
        import_object(function)
    elif function not in FUNCTIONS:
        raise make_unknown_name_error("function", function, [*FUNCTIONS, "path/file.py:name"])


def _check_panel_size(cell: Cell, config: Mapping[str, Any]) -> None:
    """The size of a panel from the user's genotypes is known only to the job that reads it."""
    check_panel(cell.panel, config)
    if cell.p > MAX_SNPS.get(cell.panel, cell.p):
        raise InputError(f"p = {cell.p}, but the {cell.panel} panel allows {MAX_SNPS[cell.panel]}.")
    size = SAMPLE_COUNTS.get(cell.panel) or config["panels"][cell.panel].get("samples")
    size = sum(size.values()) if isinstance(size, Mapping) else size
    if size and cell.train + cell.test > size:
        raise InputError(
            f"train = {cell.train} and test = {cell.test} need {cell.train + cell.test} samples, "
            f"but the {cell.panel} panel has {size}. Declare a larger one under `panels`, with "
            "`species` and `samples`."
        )
