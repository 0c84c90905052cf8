"""Data in memory: data sets, their splits, and panels."""
