"""The functions that map genotypes to a simulated phenotype.

Every trait is a sum of terms, F(x) = Σ score(genotypes) · curve(x). On a surface, a term has one
curve for each axis, and takes their product. A scenario selects a function by its name, which
`scenarios.FUNCTIONS` lists. Each takes the genotypes, the SNP positions `t` scaled to [0, 1], the
phenotype's number of `axes`, and a generator.

The three published traits draw their constants in the order of the dissertation's program, on which
the seed `published` depends.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fnngen.numerics.splines import Splines
from fnngen.simulate.scaling import standardise

type Curves = Callable[[np.ndarray], np.ndarray]  # points → points × terms
ALLELE_COUNTS = np.arange(3.0)[:, None]


class Trait(NamedTuple):
    scores: np.ndarray  # samples × terms
    curves: list[Curves]  # one for each axis

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Evaluate the trait at points × axes, and return samples × points."""
        values = [curves(x) for curves, x in zip(self.curves, points.T, strict=True)]
        return self.scores @ np.prod(values, axis=0).T


def polyno(genotypes: np.ndarray, t: np.ndarray, axes: int, rng: Generator) -> Trait:
    """Powers of the allele count, with local effects along the genome and the phenotype."""
    term_count = 20 if axes == 1 else 100
    effect_sizes = rng.uniform(-2, 2, term_count)
    powers = rng.uniform(1 / 3, 3, term_count)
    bases = [_draw_jittered_basis(rng) for _ in range(1 + axes)]
    snp_weights, *curves = (
        _draw_basis_functions(basis, term_count, rng, use_all=(axes, index) == (1, 1))
        for index, basis in enumerate(bases)
    )
    scores = _sum_over_snps(genotypes, ALLELE_COUNTS**powers, snp_weights(t))
    return Trait(effect_sizes * scores, curves)


def logist(genotypes: np.ndarray, t: np.ndarray, axes: int, rng: Generator) -> Trait:
    """Logistic functions of the allele count, with effects that vary slowly."""
    term_count = 20
    effect_sizes = rng.uniform(-2, 2, term_count)
    rates = rng.uniform(-10, 10, term_count)
    snp_weights, *curves = (
        _draw_cosines(rng.uniform(0, 1, term_count), rng) for _ in range(1 + axes)
    )
    response = 1 / (1 + np.exp(ALLELE_COUNTS * rates))
    return Trait(effect_sizes * _sum_over_snps(genotypes, response, snp_weights(t)), curves)


def linear(genotypes: np.ndarray, t: np.ndarray, axes: int, rng: Generator) -> Trait:
    """Additive effects, half of them cosines and half of them B-splines."""
    term_count = 10
    cosine_effect_sizes = rng.uniform(-12, 12, term_count)
    spline_effect_sizes = rng.uniform(-2, 2, term_count)
    cosines = [_draw_cosines(rng.uniform(-12, 12, term_count), rng) for _ in range(1 + axes)]
    bases = [_make_basis(np.sort(rng.uniform(size=10))) for _ in cosines]
    splines = [_draw_basis_functions(basis, term_count, rng) for basis in bases]
    snp_weights, *curves = map(_concatenate_curves, cosines, splines, strict=True)
    effect_sizes = np.concatenate([cosine_effect_sizes, spline_effect_sizes])
    return Trait(effect_sizes * (genotypes @ snp_weights(t)), curves)


def epistasis(genotypes: np.ndarray, t: np.ndarray, axes: int, rng: Generator) -> Trait:
    """Products of three pairs of common SNPs, each centred to remove its main effect."""
    first, second = (standardise(_common_snps(genotypes, 3, rng), axis=0) for _ in range(2))
    return _on_smooth_curves(first * second, axes, rng)


def regional(genotypes: np.ndarray, t: np.ndarray, axes: int, rng: Generator) -> Trait:
    """Products of two pairs of regions' burdens, one region in each half of the segment."""
    ranks = np.linspace(0, 1, len(t))[:, None]
    centres = [rng.uniform(start, start + 0.5, 2) for start in (0, 0.5)]
    first, second = (
        standardise(genotypes @ np.exp(-0.5 * ((ranks - centre) / 0.08) ** 2), axis=0)
        for centre in centres
    )
    return _on_smooth_curves(first * second, axes, rng)


def sparse(genotypes: np.ndarray, t: np.ndarray, axes: int, rng: Generator) -> Trait:
    """Additive effects of five common SNPs, which their neighbours do not share."""
    return _on_smooth_curves(_common_snps(genotypes, 5, rng), axes, rng)


def polygenic(genotypes: np.ndarray, t: np.ndarray, axes: int, rng: Generator) -> Trait:
    """A small, independent additive effect of every SNP, as GBLUP assumes."""
    return _on_smooth_curves(genotypes @ rng.standard_normal((len(t), 1)), axes, rng)


def null(genotypes: np.ndarray, t: np.ndarray, axes: int, rng: Generator) -> Trait:
    """No genetic effect."""
    return _on_smooth_curves(np.zeros((len(genotypes), 1)), axes, rng)


def _on_smooth_curves(scores: np.ndarray, axes: int, rng: Generator) -> Trait:
    """Make a trait whose terms have equal variance, each with its own random cosine."""
    term_count: int = scores.shape[1]
    curves = [_draw_cosines(rng.uniform(0, 8, term_count), rng) for _ in range(axes)]
    return Trait(standardise(scores, axis=0), curves)


def _common_snps(genotypes: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    """Draw `count` columns of `genotypes` from the third with the largest variance."""
    common = np.argsort(-genotypes.var(axis=0), kind="stable")[: -(-genotypes.shape[1] // 3)]
    return genotypes[:, rng.choice(common, count, replace=len(common) < count)]


def _sum_over_snps(genotypes: np.ndarray, response: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Compute Σⱼ response[Gⱼ] · weights[j], from counts × terms and variants × terms."""
    return np.sum([(genotypes == count) @ weights * response[count] for count in range(3)], axis=0)


def _draw_cosines(frequencies: np.ndarray, rng: Generator) -> Curves:
    phases = rng.uniform(-np.pi, np.pi, len(frequencies))
    return lambda x: np.cos(np.outer(x, frequencies) + phases)


def _concatenate_curves(first: Curves, second: Curves) -> Curves:
    return lambda x: np.hstack([first(x), second(x)])


def _make_basis(interior_breaks: np.ndarray) -> Splines:
    return Splines(np.concatenate([[0], interior_breaks, [1]]))


def _draw_jittered_basis(rng: Generator) -> Splines:
    """Draw ten B-splines. The original program draws eight breaks, and uses the middle six."""
    return _make_basis((np.arange(8) / 8 + rng.uniform(0.025, 0.1, 8))[1:-1])


def _draw_basis_functions(
    basis: Splines, count: int, rng: Generator, use_all: bool = False
) -> Curves:
    """Draw `count` functions of `basis` with replacement; with `use_all`, each at least once."""
    required = rng.choice(basis.size, basis.size if use_all else 0, replace=False)
    indices = np.concatenate([required, rng.integers(basis.size, size=count - len(required))])
    return lambda x: basis(x)[:, indices]
