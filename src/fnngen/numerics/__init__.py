"""Numerical routines that know nothing of genetics, files or models."""
