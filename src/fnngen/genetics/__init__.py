"""Chromosomes, ploidy, variant identity, imputation and kinship, shared by all analyses."""
