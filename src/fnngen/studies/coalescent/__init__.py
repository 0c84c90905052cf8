"""Mutation and recombination rates, estimated by networks from simulated samples."""

from fnngen.studies.citations import Citation

CITATIONS = (
    Citation(
        "Using artificial neural networks to estimate evolutionary parameters",
        ("Chi-Chiang Lee",),
        2010,
        "MSc thesis, University of Southern California",
        "Tables 1 to 4, and Figures 3 and 4",
    ),
)
