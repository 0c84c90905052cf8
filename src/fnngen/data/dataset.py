"""The labelled data set that readers and simulators make, and that models and tests take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fnngen.data.matching import match_variants
from fnngen.data.variants import flip_alleles
from fnngen.genetics.imputation import compute_observed_means
from fnngen.genetics.ploidy import scale_to_diploid

# Each covariate's name and, for a category, its levels: all but the first get an indicator.
Levels = Mapping[str, Sequence[str] | None]
POOLED_LEVEL = "(rare)"  # the level that replaces all those with too few samples


class Visits(NamedTuple):
    """When, and on whom, each observation was made.

    Attributes:
        rows: For each observation, its individual's row of the genotypes, counted from 0.
        times: Its time or, on a surface, its two coordinates.
        baseline: For a change, the time that it is measured from.

    Examples:
        Two visits of the first individual, and one of the second:

        >>> visits = Visits(rows=np.array([0, 0, 1]), times=np.array([60.0, 64.5, 71.0]))
        >>> visits.times[visits.rows == 0].tolist()
        [60.0, 64.5]
    """

    rows: np.ndarray
    times: np.ndarray
    baseline: np.ndarray | None = None

    def as_covariates(self) -> np.ndarray:
        """Observations × times, for models that have no time axis of their own."""
        return np.column_stack([times for times in self[1:] if times is not None])


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Genotypes, phenotypes and covariates of the same samples, with a label on every axis.

    Its methods keep the labels with the numbers, so nothing needs to be matched by position.

    Attributes:
        genotypes: Samples × variants: dosages of the counted allele, NaN where missing.
        phenotypes: Samples × outputs, NaN where missing; with visits, observations × 1.
            Genotypes alone have no columns here.
        variants: A row for each variant, with the columns `chrom`, `position`, `id`, `counted`
            and `other` (the alleles) and `region`, as far as they are known.
        points: Where each output lies: its time or, on a surface, its two coordinates.
        covariates: Samples × covariates, with an indicator for each level but a category's first.
        visit_covariates: Observations × the same covariates, if any changes between visits.
            `covariates` then holds each sample's mean over its visits or, for a change, its values
            at the baseline.
        visits: Each observation's sample and time, if samples have their own times.
        rounded_times: If set, what a model may store instead of the visits' own times.
        samples: The ids. Simulated samples are numbered from 0.
        groups: Each sample's family. A split never separates samples with the same label.
        sex: Where the genotypes' file gives it: 1 for male, 2 for female and 0 for unknown.
        traits: The name of the curve, or of each column of separate traits.
        family_ids: PLINK's FIDs, where the genotypes' file has them; empty text for none.
        cross: Whether the dosages count one parent's allele, which is then never flipped.
        covariate_names: The name of each column of `covariates`, such as `sex=male`.
        levels: The covariates as the user's table has them, with the levels of each category.
        repeats: For each observation, which of its sample's repeated curves it lies on.
        depths: For each observation, its library size.
        offsets: Log odds that a fit starts from, in the shape of binary `phenotypes`.
        haploid: A mask of the calls that hold one allele and count it once, if there are any.
        binary: Whether the trait is coded 0 and 1.
        dates: Whether times are days since 1970.
        has_positions: Whether the table's header names the times as positions in a sequence.
        build: The genome build, where a file names it.
        source: Where the genotypes came from, for messages.

    Examples:
        >>> variants = pd.DataFrame({"id": ["rs1", "rs2"], "other": "A", "counted": ["G", "C"]})
        >>> data = Dataset(np.array([[0, 2], [1, 2]]), variants=variants, samples=["ann", "bo"])
        >>> turned = data.turned(np.array([False, True])).take(data.samples == "bo")
        >>> turned.genotypes.tolist(), turned.variants.counted.tolist()
        ([[1, 0]], ['G', 'A'])
    """

    genotypes: np.ndarray
    phenotypes: np.ndarray = field(default_factory=lambda: np.empty(0))
    variants: pd.DataFrame = field(default_factory=pd.DataFrame)
    points: np.ndarray | None = None
    covariates: np.ndarray | None = None
    visits: Visits | None = None
    samples: np.ndarray = field(default_factory=lambda: np.empty(0))
    groups: np.ndarray | None = None
    traits: tuple[str, ...] = ()
    covariate_names: tuple[str, ...] = ()
    levels: Levels = field(default_factory=dict)
    repeats: np.ndarray | None = None
    depths: np.ndarray | None = None
    offsets: np.ndarray | None = None
    haploid: np.ndarray | None = None
    binary: bool = False
    dates: bool = False
    build: str | None = None
    source: str = "the genotypes"
    visit_covariates: np.ndarray | None = None
    rounded_times: np.ndarray | None = None
    sex: np.ndarray | None = None
    family_ids: np.ndarray | None = None
    cross: bool = False
    has_positions: bool = False

    def __post_init__(self) -> None:
        rows, columns = self.genotypes.shape
        fields = vars(self)
        if not self.phenotypes.size and self.phenotypes.shape[1:] in ((), (0,)):
            observations = rows if self.visits is None else len(self.visits.rows)
            fields["phenotypes"] = np.empty((observations, 0))
        if not isinstance(self.samples, np.ndarray):
            fields["samples"] = np.array(self.samples, object)
        if not len(self.samples):
            fields["samples"] = np.arange(rows)
        if self.variants.shape != (columns, 0) and self.variants.columns.empty:
            fields["variants"] = pd.DataFrame(index=range(columns))
        if (labels := (len(self.samples), len(self.variants))) != (rows, columns):
            raise ValueError(f"Genotypes of the shape {rows, columns} have {labels} labels.")

    def __len__(self) -> int:
        return len(self.genotypes)

    def __repr__(self) -> str:
        traits_text = f", traits={list(self.traits)}" if self.traits else ""
        return f"Dataset({len(self):,} samples × {len(self.variants):,} variants{traits_text})"

    @property
    def positions(self) -> np.ndarray | None:
        return self._get_variant_column("position")

    @property
    def regions(self) -> np.ndarray | None:
        """Each variant's axis. The named regions of a file are numbered along the genome."""
        labels = self.variants.get("region")
        if labels is not None and isinstance(labels.dtype, pd.CategoricalDtype):
            return labels.cat.codes.to_numpy(int) if len(labels.cat.categories) > 1 else None
        return self._get_variant_column("region")

    @property
    def blocks(self) -> np.ndarray | None:
        return self._get_variant_column("block")

    def observed_in(self, samples: np.ndarray) -> np.ndarray:
        """Convert a mask over samples to one over the rows of `phenotypes`."""
        return samples if self.visits is None else samples[self.visits.rows]

    def take(self, samples: np.ndarray) -> Self:
        """Some of the samples with all their visits, by a mask or by indices, which may repeat."""
        observations = samples
        visits = self.visits
        if visits is not None:
            observations, rows = _select_visits(visits.rows, samples, len(self))
            visits = Visits(
                rows,
                visits.times[observations],
                _take_optional(visits.baseline, observations),
            )
        return replace(
            self,
            genotypes=self.genotypes[samples],
            phenotypes=self.phenotypes[observations],
            covariates=_take_optional(self.covariates, samples),
            visit_covariates=_take_optional(self.visit_covariates, observations),
            visits=visits,
            samples=self.samples[samples],
            groups=_take_optional(self.groups, samples),
            sex=_take_optional(self.sex, samples),
            family_ids=_take_optional(self.family_ids, samples),
            repeats=_take_optional(self.repeats, observations),
            depths=_take_optional(self.depths, observations),
            offsets=_take_optional(self.offsets, observations),
            haploid=_take_optional(self.haploid, samples),
        )

    def take_variants(self, columns: np.ndarray | slice) -> Self:
        """Some of the variants, by a mask, indices or a slice."""
        return replace(
            self,
            genotypes=self.genotypes[:, columns],
            variants=self.variants.iloc[columns].reset_index(drop=True),
            haploid=None if self.haploid is None else self.haploid[:, columns],
        )

    def take_covariates(self, columns: Sequence[int] | np.ndarray) -> Self:
        """Some of the covariates, by their indices."""
        if self.covariates is None or not len(columns):
            return replace(self, covariates=None, visit_covariates=None, covariate_names=())
        names = tuple(self.covariate_names[k] for k in columns) if self.covariate_names else ()
        return replace(
            self,
            covariates=self.covariates[:, columns],
            visit_covariates=_take_optional(self.visit_covariates, np.s_[:, columns]),
            covariate_names=names,
        )

    def with_genotypes(self, block: Dataset) -> Self:
        """With the variants of another data set, which has these samples in any order."""
        rows = pd.Index(block.samples).get_indexer(self.samples)
        if (rows < 0).any():
            raise ValueError(f"{block.source} lacks the sample '{self.samples[rows.argmin()]}'.")
        return replace(
            self,
            genotypes=block.genotypes[rows],
            variants=block.variants,
            haploid=_take_optional(block.haploid, rows),
            cross=block.cross,
            build=block.build,
            source=block.source,
        )

    def with_variant_columns(self, **columns: object) -> Self:
        """With columns of `variants` added or replaced; None removes one."""
        table = self.variants.drop(columns=list(columns), errors="ignore")
        added_columns = {name: values for name, values in columns.items() if values is not None}
        return replace(self, variants=table.assign(**added_columns))

    def with_features(self, features: np.ndarray) -> Self:
        """With other columns, which have no labels, instead of the genotypes."""
        return replace(self, genotypes=features, variants=pd.DataFrame(), haploid=None)

    def diploid(self) -> Self:
        """With haploid calls as 0 or 2, as a PLINK file would hold them."""
        if self.haploid is None:
            return self
        return replace(self, genotypes=scale_to_diploid(self.genotypes, self.haploid), haploid=None)

    def turned(self, turn: np.ndarray, in_place: bool = False) -> Self:
        """Count the other allele of the variants under a mask. Alleles are flipped nowhere else.

        `in_place` avoids a copy of the genotypes, for a caller that has just made its own.
        """
        data = self.diploid()
        dosages = data.genotypes if in_place else data.genotypes.copy()
        np.subtract(2, dosages, out=dosages, where=turn)
        return replace(data, genotypes=dosages, variants=flip_alleles(data.variants, turn))

    def with_frequencies(self) -> Self:
        """With each variant's `mean` dosage, and the number of its `calls`."""
        means, call_counts = compute_observed_means(self.diploid().genotypes)
        return self.with_variant_columns(mean=means, calls=call_counts)

    def aligned_to(self, variants: pd.DataFrame) -> Self:
        """The given variants, in their order and counting their alleles; NaN where absent."""
        columns, swapped = match_variants(variants, self.with_frequencies().variants)
        present = columns >= 0
        matched = self.take_variants(columns[present]).turned(swapped[present], in_place=True)
        if present.all():
            dosages = matched.genotypes.astype(np.float32, copy=False)
        else:
            dosages = np.full((len(self), len(variants)), np.nan, np.float32, "F")
            dosages[:, present] = matched.genotypes
        return replace(matched, genotypes=dosages, variants=variants.assign(absent=~present))

    def times(self) -> np.ndarray | None:
        """The points, or the time of every visit and baseline: those that a model may store."""
        if self.visits is None:
            return self.points
        if self.rounded_times is not None:
            return self.rounded_times
        return np.concatenate([times for times in self.visits[1:] if times is not None])

    def observations(self) -> tuple[Visits, np.ndarray]:
        """A curve's values in one column, with the sample and time of each."""
        if self.visits is not None:
            return self.visits, self.phenotypes[:, 0]
        rows, columns = np.nonzero(~np.isnan(self.phenotypes))
        return Visits(rows, np.asarray(self.points)[columns]), self.phenotypes[rows, columns]

    def observed_covariates(self) -> np.ndarray | None:
        """The covariates of each row of `phenotypes`, whether or not they change between visits."""
        if self.visit_covariates is not None:
            return self.visit_covariates
        return (
            self.covariates
            if self.visits is None
            else _take_optional(self.covariates, self.visits.rows)
        )

    def at_visits(self, visits: Visits) -> Self:
        """At other visits, with no phenotypes. Covariates that change hold until the next visit.

        Before a sample's first visit they are those of that visit.
        """
        data = replace(self, phenotypes=np.empty(0), visits=visits, visit_covariates=None)
        if self.visit_covariates is None:
            return data
        covariates = np.array(self.covariates)
        if visits.baseline is not None:
            covariates[visits.rows] = self._look_up_covariates(visits.rows, visits.baseline)
        at_visits = self._look_up_covariates(visits.rows, visits.times)
        return replace(data, covariates=covariates, visit_covariates=at_visits)

    def _look_up_covariates(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        assert self.visits is not None and self.visit_covariates is not None
        covariates = np.asarray(self.covariates)[rows]
        count = len(self.visits.rows)
        rows = np.append(self.visits.rows, rows)
        times = np.append(self.visits.times, times)
        order = np.lexsort([times, rows])  # stable, so a known visit precedes its equal
        known_indices = pd.Series(np.where(order < count, order, np.nan)).groupby(rows[order])
        carried_indices = known_indices.ffill()
        carried_indices = (
            carried_indices.fillna(known_indices.bfill())
            if self.visits.baseline is None
            else carried_indices
        )
        latest = carried_indices.to_numpy()[np.argsort(order)[count:]]
        is_found = ~np.isnan(latest)
        covariates[is_found] = self.visit_covariates[latest[is_found].astype(int)]
        return covariates

    def covariate_changes(self) -> np.ndarray | None:
        """Observations × covariates: the change of each since the baseline, if any changes."""
        if self.visits is None or self.visits.baseline is None or self.visit_covariates is None:
            return None
        return self.visit_covariates - np.asarray(self.covariates)[self.visits.rows]

    def by_observation(self) -> Self:
        """A row for each visit, with its times as further covariates and its sample as group."""
        if self.visits is None:
            return self
        data = self.by_visit()
        covariates = self.visits.as_covariates()
        if data.covariates is not None:
            covariates = np.column_stack([data.covariates, covariates])
        return replace(data, covariates=covariates, covariate_names=(), visits=None)

    def by_visit(self) -> Self:
        """A row for each visit, with that visit's covariates and time, and its sample as group."""
        if self.visits is None:
            return self
        rows = self.visits.rows
        return replace(
            self,
            genotypes=self.genotypes[rows],
            covariates=self.observed_covariates(),
            visit_covariates=None,
            samples=self.samples[rows],
            groups=rows if self.groups is None else self.groups[rows],
            sex=_take_optional(self.sex, rows),
            family_ids=_take_optional(self.family_ids, rows),
            haploid=_take_optional(self.haploid, rows),
            visits=self.visits._replace(rows=np.arange(len(rows))),
        )

    def _get_variant_column(self, name: str) -> np.ndarray | None:
        return self.variants[name].to_numpy() if name in self.variants else None


class Replicate(NamedTuple):
    """A data set and one split of it."""

    number: int
    data: Dataset
    train: np.ndarray  # a mask over samples; the rest is the test set


def group_by_missingness(outputs: np.ndarray) -> list[tuple[np.ndarray, list[int]]]:
    """Group columns that miss the same rows, as (mask of observed rows, column indices)."""
    is_observed = ~np.isnan(outputs.T)
    columns_by_pattern: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(is_observed):
        columns_by_pattern.setdefault(pattern.tobytes(), []).append(column)
    return [(is_observed[columns[0]], columns) for columns in columns_by_pattern.values()]


def _select_visits(
    rows: np.ndarray, samples: np.ndarray, sample_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the visits of `samples`, in their order in `rows`, and the new rows."""
    indices = np.arange(sample_count)[samples]
    copy_counts = np.bincount(indices, minlength=sample_count)
    visit_counts = copy_counts[rows]
    visits = np.repeat(np.arange(len(rows)), visit_counts)
    copy_numbers = np.arange(len(visits)) - (visit_counts.cumsum() - visit_counts)[visits]
    first_copies = copy_counts.cumsum() - copy_counts
    return visits, np.argsort(indices, kind="stable")[first_copies[rows[visits]] + copy_numbers]


def _take_optional(values: np.ndarray | None, index: np.ndarray | tuple) -> np.ndarray | None:
    return None if values is None else values[index]
