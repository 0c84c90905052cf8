"""Our default models and the field's baselines, on the published traits and harder ones."""

from fnngen.studies.citations import ZHANG_2021

CITATIONS = (ZHANG_2021._replace(part="the simulated traits of Chapter 2"),)
