"""FLM, NN and FNN on simulated traits: the dissertation's main result."""

from fnngen.studies.citations import ZHANG_2021

CITATIONS = (ZHANG_2021._replace(part="Figures 2.2 to 2.4"),)
