"""A fitted estimator with its variants, covariates and times, which predicts from files."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from math import ceil
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from fnngen.api.levels import reencode_covariates
from fnngen.api.new_samples import add_covariates, align_genotypes
from fnngen.api.observed import convert_to_changes, read_observed
from fnngen.api.times import (
    Times,
    clip_times,
    make_shared_visits,
    make_time_columns,
    make_time_grid,
    parse_times,
    read_visits,
)
from fnngen.data.dataset import Dataset, Levels, Visits
from fnngen.data.recoding import impute_like
from fnngen.data.regions import Region
from fnngen.errors import InputError
from fnngen.files import StrPath
from fnngen.io.cohort import find_follow_up_visits
from fnngen.io.covariate_tables import CovariateSources
from fnngen.io.genotypes.reader import GenotypeSource, load_genotypes, read_genotypes_at
from fnngen.io.tables.options import TableOptions
from fnngen.io.tables.parsing import TableSource
from fnngen.models import saving
from fnngen.models.base import Model
from fnngen.models.interfaces import SupportsIntervals, SupportsVariantEffects
from fnngen.numerics.chunks import CHUNK_SIZE, iter_chunks
from fnngen.validation.model_inputs import (
    ABSENT_VARIANTS,
    COHORT_ABSENT_VARIANTS,
    COHORT_COVARIATE_UNITS,
    COVARIATE_UNITS,
    MAX_ABSENT,
    Moments,
    check_absent_variants,
    check_covariate_units,
    check_observed_units,
    find_low_call_rate_samples,
)

# The assumed memory per visit of a model that does not copy a sample's genotypes to each visit.
MAX_VALUES_PER_VISIT = 256


@dataclass(frozen=True, eq=False)
class FittedModel:
    """An estimator with the labels that let it predict from files. `fit` and `load` return one.

    It holds no sample's ID, genotypes or measurements, and no label, covariate or exact time of
    fewer than five samples.

    Attributes:
        estimator: The fitted estimator, which works on arrays.
        variants: The variants that it takes, with the `mean` dosage of each counted allele.
        traits: The name of the curve, or of each separate trait.
        levels: The covariates that it needs, with the levels of each category.
        covariate_means: The mean of each of the estimator's covariates, for imputation.
        span: The range of times, rounded outward; on a surface, 2 × 2. Other traits have none.
        dates: Whether times are days since 1970.
        build: The genome build, if the training file named it.
        schedule: The times that the training samples shared, if they did.
        covariate_moments: The mean and standard deviation of each numeric covariate.
        call_rate: The fraction of the variants at which the median training sample had a call.
        covariates_change: Whether some covariate changed between the training samples' visits.

    Examples:
        >>> import fnngen
        >>> model = fnngen.fit("genotypes.vcf", "diagnoses.csv", model="flm")
        >>> model.traits, len(model.variants)
        (('diagnosis',), 60)
    """

    estimator: Model
    variants: pd.DataFrame = field(repr=False)
    traits: tuple[str, ...]
    levels: Levels
    covariate_means: dict[str, float] = field(repr=False)
    span: np.ndarray | None
    dates: bool
    build: str | None
    schedule: np.ndarray | None = field(default=None, repr=False)
    covariate_moments: Moments = field(default_factory=dict, repr=False)
    call_rate: float | None = None
    covariates_change: bool = False

    def predict(
        self,
        genotypes: GenotypeSource,
        covariates: CovariateSources | None = None,
        *,
        at: Times | None = None,
        visits: TableSource | None = None,
        level: float | None = None,
        observed: TableSource | None = None,
        extrapolate: bool = False,
        max_absent: float = MAX_ABSENT,
        **options: Any,
    ) -> pd.DataFrame:
        """Predict each sample's traits or curve.

        Args:
            genotypes: Files of any format, as for `fit`, or the result of `read_genotypes`.
            covariates: A file or DataFrame, or a list of them, if the model has covariates.
            at: The same times for all samples. By default, those that the training samples
                shared, or else a grid over the fitted range.
            visits: A table of each sample's own times. A change is measured from the earliest.
            level: Adds intervals that cover a new measurement with this probability, such as 0.9.
            observed: A table of these samples' earlier values, from which their curves are
                forecast. This and `level` need a `Blend`.
            extrapolate: Hold curves constant outside the fitted range instead of refusing, and
                accept covariates and observed values that are far from those of training.
            max_absent: The fraction of the model's variants that the genotypes may lack.
            **options: How to read the tables, such as `time="age"`.

        Returns:
            The columns `sample`; `time`, `x` and `y`, or `trait` where there are several; and
            `predicted`, which for a binary trait is a probability. It is NaN for a sample with
            far fewer calls than the training samples had. With `level`, `low` and `high` follow.

        Examples:
            >>> import fnngen
            >>> model = fnngen.fit("genotypes.vcf", "phenotypes.csv", model="flm")
            >>> model.predict("genotypes.vcf", at=[60, 70]).head(3)
              sample  time  predicted
            0   0001  60.0  ...
            1   0001  70.0  ...
            2   0002  60.0  ...
        """
        table_options = TableOptions.from_keywords(**options)
        if self.span is None and any(times is not None for times in (at, visits, observed)):
            raise InputError("The model was fitted without times, so it cannot predict at any.")
        if at is not None and visits is not None:
            raise InputError("Give the times with --at or with --visits, not both.")
        needs_distribution = level is not None or observed is not None
        if needs_distribution:
            self._require_intervals()  # before any file is read
        if covariates is None and self.covariates_change:
            covariates = visits
            table_options = replace(table_options, covariate_sheet=table_options.sheet)
        data, has_low_call_rate = self._read_inputs(
            genotypes, covariates, table_options, extrapolate, max_absent
        )
        table, requested_visits = self._make_output_rows(
            data, at, visits, extrapolate, table_options
        )
        if needs_distribution:
            history = self._read_history(observed, table_options, data, extrapolate)
            table["predicted"], low, high = self._predict_distribution(
                data, requested_visits, 0.5 if level is None else level, history
            )
            if level is not None:
                table = table.assign(low=low, high=high)
        elif requested_visits is None or (at is None and visits is None):
            table["predicted"] = self.predict_curves(data).ravel()
        else:
            table["predicted"] = self.predict_visits(data, requested_visits)
        table.loc[table["sample"].isin(data.samples[has_low_call_rate]), "predicted":] = np.nan
        return table

    def effects(self) -> pd.DataFrame:
        """Return the effect of one copy of each minor allele against none, by time or by trait.

        All other variants, and the covariates, are held at their training means. This describes
        the model, and is not a test.

        Examples:
            >>> import fnngen
            >>> list(fnngen.fit("genotypes.vcf", "phenotypes.csv", model="flm").effects())
            ['region', 'chrom', 'position', 'id', 'minor', 'time', 'effect']
        """
        outputs = {"trait": np.array(self.traits)}
        if self.span is not None:
            outputs = make_time_columns(self.get_default_times(), self.dates)
        table = self.variants[["region", "chrom", "position", "id", "counted"]]
        table = table.rename(columns={"counted": "minor"})
        table = table.merge(pd.DataFrame(outputs), how="cross")
        if isinstance(self.estimator, SupportsVariantEffects):
            times = None if self.span is None else self.get_default_times()
            effects = self.estimator.variant_effects(list(self.covariate_means.values()), times)
        else:
            effects = self._compute_effects_by_prediction()
        return table.assign(effect=effects.ravel())

    def save(self, path: StrPath) -> None:
        """Write the model to one file of plain data, which `load` opens."""
        variants = {name: column.to_numpy() for name, column in self.variants.items()}
        saving.write_model(vars(self) | {"variants": variants}, path)

    def list_regions(self) -> list[Region]:
        """Return the regions that the variants span: none, if their file had no positions."""
        spans = self.variants.groupby(["region", "chrom"]).position.agg(["min", "max"])
        return [Region(chrom, start, end) for (_, chrom), start, end in spans.itertuples() if chrom]

    def get_default_times(self) -> np.ndarray:
        """Return the times that the training samples shared, or else a grid over `span`."""
        if self.schedule is None:
            return make_time_grid(np.asarray(self.span), self.dates)
        return self.schedule

    def prepare_inputs(self, cohort: Dataset, skip_check: Collection[str] = ()) -> Dataset:
        """Align, check and impute a cohort's genotypes and covariates for the estimator."""
        data = align_genotypes(cohort, self.variants, skip_check)
        check_absent_variants(
            data, cohort.variants, self.build, MAX_ABSENT, COHORT_ABSENT_VARIANTS, skip_check
        )
        if self.covariate_means:
            data = reencode_covariates(data, self.levels)
            check_covariate_units(
                data,
                self.covariate_moments,
                self.covariate_means,
                COHORT_COVARIATE_UNITS,
                skip_check,
            )
        return impute_like(data, self.covariate_means)

    def predict_curves(self, data: Dataset) -> np.ndarray:
        """Return samples × default times, or samples × traits."""
        if not self.estimator.n_time_columns_:
            return self.predict_in_chunks(replace(data, visits=None, visit_covariates=None))
        visits = make_shared_visits(len(data), self.get_default_times())
        return self.predict_visits(data, visits).reshape(len(data), -1)

    def predict_visits(self, data: Dataset, visits: Visits) -> np.ndarray:
        """Return one value per visit. A change is 0 at its sample's earliest time."""
        follow_ups, indices = self._select_follow_ups(visits)
        predicted = np.zeros(len(visits.rows))
        predicted[indices] = self.predict_in_chunks(data.at_visits(follow_ups))[:, 0]
        return predicted

    def predict_in_chunks(self, data: Dataset) -> np.ndarray:
        """Return the estimator's predictions, computed in chunks of samples to bound the memory."""
        rows = np.arange(len(data)) if data.visits is None else data.visits.rows
        data = replace(data, phenotypes=np.empty((len(rows), 0)))
        values_per_visit = data.genotypes.shape[1]
        if self.estimator.takes_visit_covariates:
            values_per_visit = min(values_per_visit, MAX_VALUES_PER_VISIT)
        value_count = max(data.genotypes.size, len(rows) * values_per_visit)
        predictions = []
        output_indices = []
        for chunk in iter_chunks(len(data), ceil(value_count / len(data)), CHUNK_SIZE):
            in_chunk = np.zeros(len(data), bool)
            in_chunk[chunk] = True
            if len(indices := np.flatnonzero(in_chunk[rows])):
                predictions.append(self.estimator.predict_dataset(data.take(in_chunk)))
                output_indices.append(indices)
        return np.concatenate(predictions)[np.argsort(np.concatenate(output_indices))]

    def _read_inputs(
        self,
        genotypes: GenotypeSource,
        covariates: CovariateSources | None,
        options: TableOptions,
        extrapolate: bool,
        max_absent: float,
    ) -> tuple[Dataset, np.ndarray]:
        """Return the estimator's inputs, and a mask of the samples with a low call rate."""
        if isinstance(genotypes, str | PathLike | list | tuple):
            genotypes = read_genotypes_at(genotypes, self.variants, options)
        levels = self.levels if self.covariate_means else {}
        data = add_covariates(
            load_genotypes(genotypes), covariates, levels, options, self.covariates_change
        )
        file_variants = data.variants
        data = align_genotypes(data, self.variants, options.skip_check)
        check_absent_variants(data, file_variants, self.build, max_absent, ABSENT_VARIANTS)
        has_low_call_rate = find_low_call_rate_samples(data, self.call_rate, max_absent)
        if self.covariate_means:
            data = reencode_covariates(data, self.levels)
            check_covariate_units(
                data,
                self.covariate_moments,
                self.covariate_means,
                COVARIATE_UNITS,
                extrapolate=extrapolate,
            )
        return impute_like(data, self.covariate_means), has_low_call_rate

    def _make_output_rows(
        self,
        data: Dataset,
        at: Times | None,
        visits: TableSource | None,
        extrapolate: bool,
        options: TableOptions,
    ) -> tuple[pd.DataFrame, Visits | None]:
        """Return the key columns of the predictions and, for a curve, the visits to predict."""
        samples = data.samples
        if self.span is None:
            table = pd.DataFrame({"sample": samples.repeat(len(self.traits))})
            if len(self.traits) > 1:
                table["trait"] = np.tile(self.traits, len(samples))
            return table, None
        if visits is not None:
            requested = read_visits(visits, options, list(samples), self.span, self.dates)
        elif at is not None:
            requested = make_shared_visits(len(samples), parse_times(at, self.span, self.dates))
        else:
            requested = make_shared_visits(len(samples), self.get_default_times())
        time_columns = make_time_columns(requested.times, self.dates)
        table = pd.DataFrame({"sample": samples[requested.rows], **time_columns})
        times = clip_times(requested.times, self.span, self.dates, extrapolate)
        return table, Visits(requested.rows, times)

    def _require_intervals(self) -> SupportsIntervals:
        if not isinstance(self.estimator, SupportsIntervals):
            raise InputError(
                f"This model is {type(self.estimator).__name__}, and only a blend has intervals "
                "(--level) and forecasts (--observed). Fit one, with --model blend."
            )
        return self.estimator

    def _read_history(
        self, observed: TableSource | None, options: TableOptions, data: Dataset, extrapolate: bool
    ) -> Dataset | None:
        """Read and check the table of `--observed`, on the scale that the estimator predicts."""
        if observed is None or self.span is None:
            return None
        history = read_observed(
            observed, options, data, self.traits[0], self.span, self.dates, extrapolate
        )
        if self.estimator.predicts_changes_:
            history = convert_to_changes(history)
        # The half-width of a 50% interval is the median absolute error.
        predicted, _, high = self._require_intervals().predict_distribution(history, 0.5)
        check_observed_units(history.phenotypes, predicted, high - predicted, extrapolate)
        return history

    def _predict_distribution(
        self, data: Dataset, visits: Visits | None, level: float, history: Dataset | None
    ) -> np.ndarray:
        """Return the predictions and the limits of their intervals, as 3 × output rows."""
        estimator = self._require_intervals()
        if visits is None:
            return np.reshape(estimator.predict_distribution(data, level), (3, -1))
        follow_ups, indices = self._select_follow_ups(visits)
        columns = estimator.predict_distribution(data.at_visits(follow_ups), level, history)
        distribution = np.zeros((3, len(visits.rows)))
        distribution[:, indices] = np.hstack(columns).T
        return distribution

    def _select_follow_ups(self, visits: Visits) -> tuple[Visits, np.ndarray]:
        """Return the visits that the estimator predicts, and their indices in `visits`."""
        if not self.estimator.predicts_changes_:
            return visits, np.arange(len(visits.rows))
        follow_ups, indices, _ = find_follow_up_visits(visits.rows, visits.times)
        if not len(indices):
            raise InputError("The model predicts a change: give a first time, and later ones.")
        return follow_ups, indices

    def _compute_effects_by_prediction(self) -> np.ndarray:
        """Predict dosages 0 and 1 of each variant, in time that is quadratic in the variants."""
        means = self.variants["mean"].to_numpy(np.float32)
        effects = []
        for chunk in iter_chunks(len(means), len(means), CHUNK_SIZE):
            columns = np.arange(len(means))[chunk]
            dosages = np.tile(means, (2, len(columns), 1))
            dosages[:, np.arange(len(columns)), columns] = [[0], [1]]
            row_count = 2 * len(columns)
            covariates = np.tile(list(self.covariate_means.values()), (row_count, 1))
            data = Dataset(
                dosages.reshape(row_count, -1), covariates=covariates if covariates.size else None
            )
            non_carriers, carriers = np.split(self.predict_curves(data), 2)
            effects.append(carriers - non_carriers)
        return np.concatenate(effects)


def load(path: StrPath) -> FittedModel:
    """Open a saved model, of this or any earlier release. Opening one runs no code.

    Args:
        path: A file from `FittedModel.save` or `fnngen fit`.

    Examples:
        >>> import fnngen
        >>> fnngen.fit("genotypes.vcf", "diagnoses.csv", model="flm").save("model.npz")
        >>> fnngen.load("model.npz").predict("genotypes.vcf").shape
        (300, 2)
    """
    content = saving.read_model(path)
    return FittedModel(**content | {"variants": pd.DataFrame(content["variants"])})
