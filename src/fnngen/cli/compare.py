"""`fnngen compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, echo

from fnngen.cli.display import console, show_progress
from fnngen.cli.options import (
    BlocksFile,
    CovariateFiles,
    GenotypeFiles,
    PhenotypesFile,
    RegionTexts,
    Seed,
    Settings,
    add_table_options,
    parse_settings,
)
from fnngen.cli.outputs import stage_outputs
from fnngen.errors import make_unknown_name_error
from fnngen.files import write_table
from fnngen.io.genotypes.paths import format_genotype_paths
from fnngen.models import DEFAULT_COMPARED_MODELS

FIGURE_FILES = ("comparison.png", "comparison.pdf")
TABLE_NAMES = ("metrics", "summary", "differences", "gains")


@add_table_options()
def compare(
    genotypes: GenotypeFiles,
    phenotypes: PhenotypesFile,
    out: Annotated[Path, Option(help="The output directory for the boxplot and tables.")],
    covariates: CovariateFiles = None,
    region: RegionTexts = None,
    models: Annotated[str, Option(help="Comma-separated model names.")] = ",".join(
        DEFAULT_COMPARED_MODELS
    ),
    replicates: Annotated[int, Option(min=1, help="The number of random 80:20 splits.")] = 100,
    settings: Settings = None,
    blocks: BlocksFile = None,
    seed: Seed = 1,
    **table_options: Any,
) -> None:
    """Compare models on random splits of your data. --set applies to each that accepts it."""
    inputs = [*genotypes, phenotypes, *(covariates or ()), blocks, table_options["map"]]
    output_names = [*FIGURE_FILES, *(f"{name}.tsv" for name in TABLE_NAMES)]
    with stage_outputs(inputs, directory=out, names=output_names) as get_staged_path:
        with show_progress("Reading"):
            from fnngen.io.cohort import read_cohort

            cohort = read_cohort(
                genotypes, phenotypes, covariates, region, blocks=blocks, **table_options
            )
        with show_progress("Comparing", replicates) as advance:
            from fnngen.api.comparison import resolve_models, score_splits
            from fnngen.evaluate.comparison import Comparison
            from fnngen.plots.comparison import plot_comparison
            from fnngen.plots.style import save_figure

            shared_settings = parse_settings(settings)
            estimators = resolve_models(models, **shared_settings)
            parameters = {
                name: None for estimator in estimators.values() for name in estimator.get_params()
            }
            for name in shared_settings.keys() - parameters.keys():
                raise make_unknown_name_error("setting", name, parameters)
            metrics = score_splits(cohort, estimators, range(1, replicates + 1), seed, advance)
            comparison = Comparison(metrics)
        genotype_names = format_genotype_paths([path.name for path in genotypes])
        title = " from ".join(dict.fromkeys([phenotypes.name, genotype_names]))
        figure = plot_comparison(comparison, title)
        save_figure(figure, *(get_staged_path(out / name) for name in FIGURE_FILES))
        for name in TABLE_NAMES:
            write_table(getattr(comparison, name), get_staged_path(out / f"{name}.tsv"))
    test_summary = comparison.summary.query("split == 'test'").drop(columns=["sd", "q05", "q95"])
    for table in (test_summary, comparison.differences):
        if len(table):
            table = table.drop(columns=["dataset", "replicates"])
            echo(table.to_string(index=False, float_format="{:.4g}".format) + "\n")
    for verdict in comparison.verdicts():
        echo(verdict)
    console.print(f"Wrote comparison.png, comparison.pdf and four tables in {out}.")
