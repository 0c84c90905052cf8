"""The conda environment, in a form that survives Snakemake's copying it."""

import hashlib
from pathlib import Path

import yaml

from fnngen.files import write_atomically


def write_standalone_environment(environment: Path, directory: Path) -> Path:
    """Write the environment to `directory`, with pip's relative paths resolved.

    Snakemake identifies an environment by its text. With the pins and the clone's path in it, a new
    pin builds a new one, and two clones that share a conda prefix never run each other's code.
    """
    definition = yaml.safe_load(environment.read_text(encoding="utf-8"))
    pins = environment.with_name("requirements.txt").read_text(encoding="utf-8").splitlines()
    definition["dependencies"][-1]["pip"] = [
        *(pin for pin in pins if pin and not pin.startswith("#")),
        f"--editable {environment.parents[1].as_uri()}",
    ]
    text = yaml.safe_dump(definition)
    path = directory.resolve() / f"fnngen-{hashlib.sha256(text.encode()).hexdigest()[:16]}.yaml"
    if not path.exists():
        with write_atomically(path) as partial:
            partial.write_text(text, encoding="utf-8")
    return path
