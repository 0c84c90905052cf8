"""Evaluation of models on splits of data sets: the runner, metrics and summaries."""
