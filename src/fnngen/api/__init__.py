"""The high-level API: fit, predict and compare on files."""
