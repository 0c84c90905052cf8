"""Linear and kernel regression: the baselines, and the solvers of the FLM."""
