# The config, checked, and what the rules of every study share.

import re
from functools import cache
from pathlib import Path

from snakemake.settings.types import DeploymentMethod, RerunTrigger

from fnngen.jobs.checksums import compute_checksum
from fnngen.jobs.conda import write_standalone_environment
from fnngen.jobs.config import load_config, call_or_exit
from fnngen.jobs.fingerprint import compute_fingerprint
from fnngen.jobs.job_checks import add_job_checks
from fnngen.jobs.preloaded import start_fork_server
from fnngen.jobs.records import make_join_command
from fnngen.jobs.resources import estimate_resources, estimate_threads
from fnngen.jobs.seeds import MARKER, read_marker_seed
from fnngen.jobs.raw_config import read_raw_config

RULES = workflow.current_basedir  # a URL, if the workflow is a remote module

SEED_IS_PASSED = "seed" in config
config = call_or_exit(
    load_config,
    config,
    Path(workflow.source_path("../../config/config.yaml")),
    Path(workflow.source_path("../schemas/config.schema.yaml")),
    read_raw_config(workflow.configfiles, workflow.config_settings.config_args or ()),
)
OUT = config["outdir"]

# Only the dissertation's replicates have published draws. All else takes the default seed for them.
DEFAULT_SEED = 1
REPLICATE_SEED = config["seed"]
# Any other value than the default was passed, or was edited into config/config.yaml.
SEED_IS_GIVEN = SEED_IS_PASSED or REPLICATE_SEED != DEFAULT_SEED
if REPLICATE_SEED == "published":
    config["seed"] = DEFAULT_SEED

ENV = "../../envs/fnngen.yaml"
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    if not RULES.is_local:
        raise SystemExit(
            "Error: The conda environment installs fnngen from a clone, which a module loaded by "
            "URL lacks. Load a clone by its path, or omit --software-deployment-method conda."
        )
    ENV = write_standalone_environment(Path(RULES.join(ENV)).resolve(), Path(".snakemake/envs"))

# The captions in workflow/report/, each with the studies that have their own instead. They are
# listed, since the directory of a remote module cannot be.
SHARED_CAPTIONS = {
    "comparison": ("cohorts", "experiments"),
    "differences": ("beyond", "experiments", "imaging", "simulation"),
    "metrics": (),
    "provenance": (),
    "summary": (),
}

# The panels that are drawn from the seed.
SPECIES_PANELS = [name for name, panel in config["panels"].items() if "species" in panel]
SIMULATED_PANELS = ["coalescent", *SPECIES_PANELS]

# Each study adds its results to one of these lists.
OFFLINE = []
ONLINE = []
# The arguments of `study`, by directory under OUT.
STUDIES = {}


onstart:
    if workflow.local_exec and not workflow.deployment_settings.deployment_method:
        start_fork_server(sum(job.is_script for job in workflow.dag.needrun_jobs()))


wildcard_constraints:
    panel=r"[\w.-]+",
    first=r"\d+",
    last=r"\d+",
    seed=r"-?\d+|published",


def code(script, models=(), references=()):
    """A parameter that changes with the library code behind a script, and so reruns its jobs."""
    path = Path(workflow.source_path(f"../scripts/{script}"))
    return call_or_exit(compute_fingerprint, path, models, references)


def own_files(paths):
    """Inputs that may be the user's own files. Their `contents` belong among the params."""
    # Where contents decide, a file that is only touched or copied reruns nothing.
    is_compared_by_content = (
        workflow.dag_settings and RerunTrigger.PARAMS in workflow.dag_settings.rerun_triggers
    )
    return [
        ancient(path) if is_user_file(path) and is_compared_by_content else path
        for path in map(str, paths)
    ]


def contents(paths):
    """A parameter that changes with what the user's files hold, whatever their dates."""
    return {path: compute_checksum(path) for path in map(str, paths) if is_user_file(path)}


def is_user_file(path):
    """Whether the workflow does not make the file, in which case it must be there."""
    if any(producer.is_producer(path) for producer in workflow.rules):
        return False
    if not Path(path).is_file():
        raise SystemExit(f"Error: The config names {path}, but there is no such file.")
    return True


def needs(minutes, gigabytes=2, gpu=False):
    """The resources of a cluster job. Each size is a number or a function of the wildcards."""
    default_resources = workflow.resource_settings.default_resources or ()
    return estimate_resources(minutes, gigabytes, gpu, config, default_resources)


def study(directory, *results, sources=(), **settings):
    """A study's figures and tables, entered in the report, and the record of how they were made.

    `sources` are the files that it starts from, and `settings` those that it does not take from
    the config.
    """
    STUDIES[directory] = {
        "results": [attach_caption(path, directory) for path in flatten_paths(results)],
        "sources": flatten_paths(sources),
        "settings": settings,
    }
    return [
        *map(str, flatten_paths(results)),
        attach_caption(f"{OUT}/{directory}/provenance.json", directory),
    ]


def flatten_paths(paths):
    return (
        [paths]
        if isinstance(paths, str)
        else [path for item in paths for path in flatten_paths(item)]
    )


def attach_caption(path, directory):
    """The caption of `<study>/.../summary.tsv` is workflow/report/[<study>/]summary.rst."""
    file = Path(path)
    name, _, variant = directory.partition("/")
    if file.suffix == ".pdf":  # its PNG is in the report
        return str(path)
    is_shared = file.stem in SHARED_CAPTIONS and name not in SHARED_CAPTIONS[file.stem]
    caption = f"../report/{file.stem}.rst" if is_shared else f"../report/{name}/{file.stem}.rst"
    label = Path(*file.parts[len(Path(OUT, directory).parts) :]).as_posix()
    return report(
        str(path), RULES.join(caption), name, variant or None, {"file": label or file.name}
    )


def figure(stem):
    return multiext(stem, ".png", ".pdf")


def tables(directory):
    """The outputs of scripts/tables.py."""
    return {name: f"{directory}/{name}.tsv" for name in ("summary", "differences", "metrics")}


def parts(size, total=config["replicates"]):
    """The replicates, cut into ranges such as `1-25` for one job each."""
    return [f"{first}-{min(first + size - 1, total)}" for first in range(1, total + 1, size)]


def get_directory_seed(directory, panel):
    """The seed of the replicates in a directory under OUT: the given one, or else its own."""
    # A simulated panel is itself drawn with this run's seed, so no other can be kept beside it.
    if SEED_IS_GIVEN or panel in SIMULATED_PANELS:
        return REPLICATE_SEED
    recorded = read_marker_seed(f"{OUT}/{directory}")
    return REPLICATE_SEED if recorded is None else recorded


def get_seed_marker(directory, panel):
    return f"{OUT}/{directory}/{MARKER.format(seed=get_directory_seed(directory, panel))}"


@cache
def require_seed_marker(directory, panel):
    """The marker as a fit's input. It reports a seed that differs from the config's, once."""
    if (
        workflow.is_main_process
        and (seed := get_directory_seed(directory, panel)) != REPLICATE_SEED
    ):
        logger.warning(
            f"{OUT}/{directory} keeps its seed={seed}, since no other was given. For "
            f"seed={REPLICATE_SEED}, add `--config seed={REPLICATE_SEED} outdir=DIRECTORY`."
        )
    return get_seed_marker(directory, panel)


def join_alternatives(names):
    """A regular expression that matches any of the names, and nothing if there are none."""
    return "|".join(map(re.escape, names)) or "(?!)"


def download(name):
    return f"{OUT}/downloads/{name}"


JOIN_TABLES = make_join_command(OUT)
