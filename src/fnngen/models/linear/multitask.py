"""Multi-task regression that selects markers jointly and learns groups of outputs."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from fnngen.models.linear.lasso import PathSolver, SparseRegression

TASK_GROUP_COUNT = 3
MAX_ITERATIONS = 300
TOLERANCE = 1e-3  # on the relative change in the effects


class GroupedTasks(SparseRegression):
    """In the manner of TSALPM: least squares under an L2,1 and a nuclear-norm penalty.

    The first drops a marker for all outputs at once. The second keeps the effects of each group of
    outputs at a low rank; the groups are clusters of the fitted values of a fit without groups.
    The arguments and attributes are those of `SparseRegression`.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> y = G[:, 2:6].sum(axis=1) + rng.normal(0, 0.3, 100)
        >>> GroupedTasks().fit(G[:80], y[:80]).score(G[80:], y[80:]) > 0.7
        True
    """

    def _make_path_solver(self, markers: np.ndarray, outputs: np.ndarray) -> PathSolver:
        problem = _ProximalProblem(markers, outputs)
        output_count = outputs.shape[1]
        single_group = np.zeros(output_count, int)
        ungrouped_effects = np.zeros((markers.shape[1], output_count), np.float32)

        def solve_effects(penalty: float) -> np.ndarray:
            ungrouped_effects[:] = problem.solve_effects(penalty, single_group, ungrouped_effects)
            if output_count <= TASK_GROUP_COUNT or not ungrouped_effects.any():
                return ungrouped_effects
            groups = _cluster_outputs(markers @ ungrouped_effects)
            return problem.solve_effects(penalty, groups, ungrouped_effects)

        return solve_effects


class _ProximalProblem:
    def __init__(self, markers: np.ndarray, outputs: np.ndarray) -> None:
        self.markers = markers
        self.is_observed = ~np.isnan(outputs)
        self.outputs = np.nan_to_num(outputs)
        wide = markers if len(markers) < markers.shape[1] else markers.T
        lipschitz_constant = float(np.linalg.eigvalsh(wide @ wide.T)[-1])
        self.step_size = 1 / (lipschitz_constant or 1)

    def solve_effects(self, penalty: float, groups: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Run accelerated proximal gradient, averaging the two proximal maps (Yu 2013)."""
        # Both norms grow as the square root of the number of outputs.
        threshold = penalty * self.step_size * len(self.markers) * len(groups) ** 0.5
        effects = start
        extrapolated = start
        for iteration in range(MAX_ITERATIONS):
            residuals = (self.outputs - self.markers @ extrapolated) * self.is_observed
            stepped = extrapolated + self.markers.T @ (self.step_size * residuals)
            row_norms = np.sqrt(np.einsum("ij,ij->i", stepped, stepped))
            sparse = stepped * _compute_shrinkage(row_norms, threshold)[:, None]
            low_rank = stepped @ _build_rank_filter(stepped, groups, threshold)
            updated = (sparse + low_rank) / 2
            change = updated - effects
            effects = updated
            if np.linalg.norm(change) <= TOLERANCE * np.linalg.norm(effects):
                break
            extrapolated = effects + iteration / (iteration + 3) * change
        return effects


def _compute_shrinkage(norms: np.ndarray, threshold: float) -> np.ndarray:
    """Return the factors that soft-threshold vectors with these `norms`."""
    return 1 - threshold / np.maximum(norms, threshold)


def _build_rank_filter(effects: np.ndarray, groups: np.ndarray, threshold: float) -> np.ndarray:
    """Return the matrix, outputs × outputs, that soft-thresholds each group's singular values."""
    values, vectors = np.linalg.eigh(effects.T @ effects * (groups[:, None] == groups))
    return (vectors * _compute_shrinkage(np.sqrt(values.clip(0)), threshold)) @ vectors.T


def _cluster_outputs(fitted: np.ndarray) -> np.ndarray:
    """Return each column's cluster label, by complete linkage on 1 − |cosine similarity|."""
    normalised = fitted / np.linalg.norm(fitted, axis=0).clip(1e-20)
    distances = squareform((1 - np.abs(normalised.T @ normalised)).clip(0), checks=False)
    return fcluster(linkage(distances, "complete"), TASK_GROUP_COUNT, "maxclust")
