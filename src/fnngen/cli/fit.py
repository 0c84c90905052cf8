"""`fnngen fit` and `fnngen predict`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fnngen.cli.display import console, show_progress
from fnngen.cli.options import (
    PHENOTYPE_ONLY_OPTIONS,
    TABLE_OPTIONS,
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
from fnngen.errors import InputError
from fnngen.files import write_table

if TYPE_CHECKING:
    from fnngen.api.fitted import FittedModel
    from fnngen.data.dataset import Dataset

PLOT_OUTPUTS = ("fitted.png", "effects.png", "effects.tsv", "importance.png", "importance.tsv")


@add_table_options()
def fit(
    genotypes: GenotypeFiles,
    phenotypes: PhenotypesFile,
    out: Annotated[Path, Option(help="The model file to write, such as model.npz.")],
    covariates: CovariateFiles = None,
    region: RegionTexts = None,
    model: Annotated[
        str | None,
        Option(help="Such as blend, gblup, flm, nn, fnn, fnn2 or ldcnn.", show_default="blend"),
    ] = None,
    source: Annotated[
        Path | None, Option("--from", help="A source model to transfer from: a blend, NN or FNN.")
    ] = None,
    settings: Settings = None,
    blocks: BlocksFile = None,
    seed: Seed = 1,
    plots: Annotated[
        Path | None, Option(help="A directory for plots of the fit and the effects.")
    ] = None,
    **table_options: Any,
) -> None:
    """Fit a model to your genotypes and phenotypes, and save it."""
    if source and model:
        raise InputError("--from determines the kind of model: omit --model.")
    inputs = [*genotypes, phenotypes, *(covariates or ()), source, blocks, table_options["map"]]
    with stage_outputs(inputs, file=out, directory=plots, names=PLOT_OUTPUTS) as get_staged_path:
        with show_progress("Reading"):
            from fnngen.api.fitted import load
            from fnngen.api.source import read_target_cohort
            from fnngen.io.cohort import read_cohort
            from fnngen.io.tables.options import TableOptions
            from fnngen.models import make_model
            from fnngen.models.saving import check_saveable

            skip_check = TableOptions.from_keywords(**table_options).skip_check
            source_model = load(source) if source else None
            parameters = parse_settings(settings)
            if parameters and not source_model and not model:
                raise InputError(
                    "The default model, blend, has no settings. Add --model, such as fnn."
                )
            if not source_model:
                estimator = make_model((model or "blend").lower(), **parameters)
                check_saveable(estimator)
            read = partial(read_target_cohort, source_model) if source_model else read_cohort
            cohort = read(genotypes, phenotypes, covariates, region, blocks=blocks, **table_options)
        with show_progress("Fitting"):
            from fnngen.api.fitting import fit_cohort, transfer_cohort

            if source_model:
                fitted = transfer_cohort(cohort, source_model, seed, parameters, skip_check)
            else:
                fitted = fit_cohort(
                    cohort, estimator, None if "random_state" in parameters else seed
                )
        fitted.save(get_staged_path(out))
        if plots:
            _write_plot_outputs(
                fitted, cohort, skip_check, lambda name: get_staged_path(plots / name)
            )
    console.print(f"Wrote {out}{f', and plots and tables in {plots}' if plots else ''}.")


def _write_plot_outputs(
    fitted: FittedModel, cohort: Dataset, skip_check: Sequence[str], get_path: Callable[[str], Path]
) -> None:
    from fnngen.models.interfaces import SupportsBlockImportance
    from fnngen.plots.effects import plot_effects
    from fnngen.plots.fitted import plot_curves
    from fnngen.plots.style import save_figure

    save_figure(plot_curves(fitted, cohort, skip_check=skip_check), get_path("fitted.png"))
    save_figure(plot_effects(fitted), get_path("effects.png"))
    write_table(fitted.effects(), get_path("effects.tsv"))
    if isinstance(fitted.estimator, SupportsBlockImportance):
        from fnngen.models.ldcnn.importance import rank_blocks
        from fnngen.plots.importance import plot_importance

        variants = fitted.variants[["chrom", "position", "id"]]
        ranked = rank_blocks(fitted.estimator, fitted.prepare_inputs(cohort, skip_check), variants)
        save_figure(plot_importance({"": ranked}, "Block importance"), get_path("importance.png"))
        write_table(ranked, get_path("importance.tsv"))


@add_table_options([name for name in TABLE_OPTIONS if name not in PHENOTYPE_ONLY_OPTIONS])
def predict(
    model: Annotated[Path, Argument(help="A model file from `fnngen fit`.")],
    genotypes: GenotypeFiles,
    out: Annotated[Path, Option(help="The table to write, such as predictions.tsv.")],
    covariates: CovariateFiles = None,
    at: Annotated[str | None, Option(help="Times for all samples, such as 60,65,70.")] = None,
    visits: Annotated[Path | None, Option(help="A table of each sample's own times.")] = None,
    level: Annotated[
        float | None, Option(help="Add intervals, low and high, at this level, such as 0.9.")
    ] = None,
    observed: Annotated[
        Path | None, Option(help="A table of earlier measurements, from which to forecast.")
    ] = None,
    extrapolate: Annotated[
        bool,
        Option(
            "--extrapolate",
            help="Accept times, covariates and observed values far from the training data.",
        ),
    ] = False,
    max_absent: Annotated[
        float,
        Option(min=0, max=1, help="The maximum fraction of the model's variants that is absent."),
    ] = 0.2,
    **table_options: Any,
) -> None:
    """Predict phenotypes from genotypes, with a saved model."""
    inputs = [model, *genotypes, *(covariates or ()), visits, observed, table_options["map"]]
    with stage_outputs(inputs, table=out) as get_staged_path, show_progress("Predicting"):
        from fnngen.api.fitted import load

        predictions = load(model).predict(
            genotypes,
            covariates,
            at=at,
            visits=visits,
            level=level,
            observed=observed,
            extrapolate=extrapolate,
            max_absent=max_absent,
            **table_options,
        )
        # Times keep all their digits, so that they can be joined to the user's table.
        for name in predictions.select_dtypes(float):
            template = "{:.9g}" if name in ("predicted", "low", "high") else "{:.15g}"
            predictions[name] = predictions[name].map(template.format, na_action="ignore")
        write_table(predictions, get_staged_path(out))
    console.print(f"Wrote {out}, for {predictions['sample'].nunique():,} samples.")
