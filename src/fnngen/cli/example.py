"""`fnngen example`."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument

from fnngen.cli.display import console
from fnngen.cli.options import Seed
from fnngen.cli.outputs import stage_outputs


def example(
    directory: Annotated[Path, Argument(help="The output directory.")], seed: Seed = 1
) -> None:
    """Write a small simulated cohort to try the other commands on."""
    from fnngen.simulate.example import EXAMPLE_FILES, write_example

    with (
        stage_outputs(
            [], directory=directory, names=EXAMPLE_FILES, overwrite=False
        ) as get_staged_path,
        TemporaryDirectory() as scratch,
    ):
        for path in write_example(Path(scratch), seed):
            shutil.copyfile(path, get_staged_path(directory / path.name))
    console.print(f"Wrote {', '.join(EXAMPLE_FILES)} in {directory}.")
