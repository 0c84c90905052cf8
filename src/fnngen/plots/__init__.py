"""Figures in one style. These modules write no tables."""
