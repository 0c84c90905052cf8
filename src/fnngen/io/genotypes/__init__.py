"""Genotype readers: one entry point in `reader.py`, and a class for each format.

A reader raises `InputError` for input that it cannot parse or use at all. For input that is merely
implausible, it calls a check in `validation/genotypes.py`.
"""
