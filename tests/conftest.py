import json
import os
import re
import subprocess
import sys
import zlib
from collections import Counter, defaultdict
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from matplotlib.colors import to_hex
from threadpoolctl import threadpool_limits

from fnngen.data.panel import read_1000g
from fnngen.simulate.genomes import simulate_coalescent_panel

ROOT = Path(__file__).parents[1]

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)
threadpool_limits(1)


def pytest_addoption(parser):
    parser.addoption(
        "--refresh-guide", action="store_true", help="rewrite the guide's outputs and images"
    )


@pytest.fixture(scope="session")
def reference_directory():
    """The directory of external data and original results, from FNNGEN_REFERENCE."""
    if "FNNGEN_REFERENCE" not in os.environ:
        pytest.skip("FNNGEN_REFERENCE is not set")
    return Path(os.environ["FNNGEN_REFERENCE"])


@pytest.fixture(scope="session")
def panel():
    return simulate_coalescent_panel(seed=11)


@pytest.fixture(scope="session")
def panel_1000g(reference_directory):
    return read_1000g(reference_directory / "data/ped.zip", reference_directory / "data/info.txt")


@pytest.fixture(scope="session")
def run_snakemake():
    """Return a function that runs the workflow in `directory`, with other keywords as its config.

    A FutureWarning is an error in Snakemake and its jobs, as it is in the pytest process.
    """

    def run_workflow(directory, *arguments, cores=1, check=True, **config):
        directory.mkdir(exist_ok=True)
        (directory / "test.json").write_text(json.dumps({"device": "cpu", **config}))
        command = [sys.executable, "-m", "snakemake", *map(str, arguments), f"--cores={cores}"]
        command += ["--snakefile", ROOT / "Snakefile", "--configfile", "test.json"]
        process = subprocess.run(
            command,
            cwd=directory,
            env=os.environ | {"PYTHONWARNINGS": "error::FutureWarning"},
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert not (check and process.returncode), process.stdout
        return process

    return run_workflow


@pytest.fixture(scope="session")
def count_panel_fills():
    """Return a function that counts the outlined shapes of each fill colour in a PDF's panels.

    Matplotlib clips the data of each panel to its own rectangle, and does not clip the legend.
    """

    def count_fills(path):
        objects = path.read_bytes()
        page_id = re.search(rb"/Contents (\d+) 0 R", objects)[1]
        stream = re.search(rb"\n%s 0 obj.*?stream\n(.*)" % page_id, objects, re.DOTALL)[1]
        content = zlib.decompressobj().decompress(stream)
        tokens = re.sub(rb"\bBT\b.*?\bET\b", b"", content, flags=re.DOTALL).decode().split()
        states = [{"clip": None, "fill": None}]  # the PDF graphics state stack
        panels = defaultdict(Counter)
        for index, token in enumerate(tokens):
            match token:
                case "q":
                    states.append(states[-1].copy())
                case "Q":
                    states.pop()
                case "W":  # x y width height re W
                    states[-1]["clip"] = tuple(tokens[index - 5 : index - 1])
                case "rg":
                    states[-1]["fill"] = to_hex([*map(float, tokens[index - 3 : index])]).upper()
                case "g":
                    states[-1]["fill"] = to_hex(tokens[index - 1]).upper()
                case "B" if states[-1]["clip"]:  # fill and stroke
                    panels[states[-1]["clip"]][states[-1]["fill"]] += 1
        return list(panels.values())

    return count_fills
