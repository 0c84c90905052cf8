"""The score test: one null model, and then a few sums for each variant. See docs/score-test.md."""
