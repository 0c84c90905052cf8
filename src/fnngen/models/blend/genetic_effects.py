"""The genetic effects that a fitted blend stores: a map from genotypes to scores on its axes."""

from typing import NamedTuple

import numpy as np

from fnngen.models.blend.features import ADDITIVE, DOMINANCE, Channels, Interactions
from fnngen.numerics.chunks import iter_chunks


class GeneticEffects(NamedTuple):
    """The effects of variants, pairs and interaction features on each axis."""

    channels: Channels
    interactions: Interactions
    variant_effects: np.ndarray  # channels × variants × axes
    pairs: np.ndarray  # pairs × 2 variant indices
    pair_effects: np.ndarray  # pairs × axes
    interaction_weights: np.ndarray  # features of `interactions` × axes

    def compute_scores(self, genotypes: np.ndarray) -> np.ndarray:
        """Return the genetic scores, samples × axes."""
        channels = self.channels
        interactions = self.interactions
        feature_count, axis_count = self.interaction_weights.shape
        scores = np.empty((len(genotypes), axis_count))
        additive_matrices = [np.hstack(interactions.loadings), self.variant_effects[ADDITIVE]]
        for rows in iter_chunks(len(genotypes), feature_count + len(self.pairs)):
            chunk = genotypes[rows]
            components, scores[rows] = channels.multiply_channel(
                chunk, ADDITIVE, additive_matrices, float
            )
            blocks = interactions.expand_components(components)
            scores[rows] += np.hstack(blocks) @ self.interaction_weights
            scores[rows] += channels.encode_pairs(chunk, self.pairs) @ self.pair_effects
            for effects in self.variant_effects[DOMINANCE:]:
                scores[rows] += channels.multiply_channel(chunk, DOMINANCE, [effects], float)[0]
        return scores

    def compute_scores_at_dosage(self, dosage: int) -> np.ndarray:
        """Return variants × axes: each variant in turn at `dosage`, the others at their means."""
        means = self.channels.means
        interactions = self.interactions
        deviations = np.array([[dosage], [dosage == 1]])[: len(means)] - means
        scores = np.einsum("cv,cva->va", deviations, self.variant_effects)
        loadings = np.hstack(interactions.loadings)
        for rows in iter_chunks(len(scores), len(self.interaction_weights)):
            components = deviations[ADDITIVE, rows, None] * loadings[rows]
            blocks = interactions.expand_components(components)
            scores[rows] += np.hstack(blocks) @ self.interaction_weights
        return scores
