"""The exact expected errors of estimators that use only S, without recombination."""

import numpy as np

from fnngen.popgen.theory import compute_site_count_distribution, estimate_watterson_theta
from fnngen.studies.coalescent.designs import HAPLOTYPE_COUNT, Prior


class ExactErrors:
    """For θ drawn from `test_prior`, and a network trained on θ drawn from `training_prior`."""

    def __init__(self, training_prior: Prior, test_prior: Prior) -> None:
        self.training_prior = training_prior
        self.test_prior = test_prior
        thetas = [*training_prior.nodes, *test_prior.nodes]
        likelihoods = compute_site_count_distribution(thetas, HAPLOTYPE_COUNT)
        self.training_likelihoods, self.test_likelihoods = np.hsplit(
            likelihoods, [len(training_prior.nodes)]
        )

    @property
    def watterson(self) -> float:
        site_counts = np.arange(len(self.test_likelihoods))
        return self._compute_risk(estimate_watterson_theta(site_counts, HAPLOTYPE_COUNT))

    @property
    def network(self) -> float:
        """The error of the posterior mean, to which a least-squares fit converges."""
        likelihoods = self.training_likelihoods
        return self._compute_risk(likelihoods @ self.training_prior.nodes / likelihoods.sum(axis=1))

    @property
    def best(self) -> float:
        """The Bayes risk: the minimum for any function of S, even given the test prior."""
        nodes = self.test_prior.nodes
        risks = self.test_likelihoods @ self.test_prior.compute_loss(nodes[None], nodes[:, None])
        return self._compute_risk(nodes[risks.argmin(axis=1)])

    def _compute_risk(self, estimates: np.ndarray) -> float:
        """Return the expected loss of the estimator that gives `estimates[s]` where S = s."""
        losses = self.test_prior.compute_loss(estimates[:, None], self.test_prior.nodes)
        return float((self.test_likelihoods * losses).sum(axis=0).mean())
