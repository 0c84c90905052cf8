"""Detection of samples outside the range that an estimator was trained on.

The estimates do not reveal them, since they saturate at the end of the range.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.covariance import ShrunkCovariance
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

FALSE_POSITIVE_RATE = 0.01  # the fraction of samples at the top of a rate's range that are flagged
OUTLIER_RATE = 0.001  # the fraction of all samples that are flagged by their Mahalanobis distance


class OutOfRangeDetector:
    """A logistic classifier for each rate, and a Mahalanobis outlier test.

    Args:
        in_range_features: Features of samples in the trained range.
        out_of_range_features: For each rate, features of samples above its range.
        calibration_features: Features of further samples in the range, which set the thresholds.
        upper_range_mask: Calibration samples × rates, true where a rate is near its maximum.
    """

    def __init__(
        self,
        in_range_features: np.ndarray,
        out_of_range_features: Sequence[np.ndarray],
        calibration_features: np.ndarray,
        upper_range_mask: np.ndarray,
    ) -> None:
        self.scaler = StandardScaler().fit(in_range_features)
        self.covariance = ShrunkCovariance(shrinkage=0.01)
        self.covariance.fit(self.scaler.transform(in_range_features))
        self.classifiers = [
            LogisticRegression(alpha=10, solver="newton-cholesky").fit(
                self.scaler.transform(np.vstack([in_range_features, features], dtype=float)),
                np.repeat([0, 1], [len(in_range_features), len(features)]),
            )
            for features in out_of_range_features
        ]
        *log_odds, distances = self._compute_scores(calibration_features)
        rate_thresholds = [
            np.quantile(scores[mask], 1 - FALSE_POSITIVE_RATE)
            for scores, mask in zip(log_odds, upper_range_mask.T, strict=True)
        ]
        self.thresholds = np.array([*rate_thresholds, np.quantile(distances, 1 - OUTLIER_RATE)])

    def flag_samples(self, features: np.ndarray) -> np.ndarray:
        """Return a mask of samples for each rate that is too high, and a last one of outliers."""
        return self._compute_scores(features) > self.thresholds[:, None]

    def _compute_scores(self, features: np.ndarray) -> np.ndarray:
        scaled = self.scaler.transform(features)
        log_odds = [classifier.decision_function(scaled) for classifier in self.classifiers]
        return np.array([*log_odds, self.covariance.mahalanobis(scaled)])
