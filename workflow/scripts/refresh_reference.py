"""Copy the figures and summary tables of the runs under a directory to results/reference/."""

import shutil
import sys
from pathlib import Path

REFERENCE_DIRECTORY = Path(__file__).parents[2] / "results/reference"
EXCLUDED_DIRECTORIES = {
    "reference",
    "logs",
    "downloads",
    "data",
    "parts",
    "replicates",
    "scenarios",
}

results_directory = Path(sys.argv[1])
for path in sorted(results_directory.glob("*/**/*")):
    relative_path = path.relative_to(results_directory)
    is_summary = path.suffix in (".png", ".pdf", ".tsv") or path.name == "provenance.json"
    if path.name == "metrics.tsv" and relative_path.parts[0] != "simulation":
        is_summary = False
    is_hidden = any(part.startswith(".") for part in relative_path.parts)
    if is_summary and not is_hidden and not EXCLUDED_DIRECTORIES & set(relative_path.parts):
        (REFERENCE_DIRECTORY / relative_path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, REFERENCE_DIRECTORY / relative_path)
        print(relative_path)
