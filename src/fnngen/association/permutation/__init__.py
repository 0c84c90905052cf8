"""Methods that test predictors against curves by permutation."""
