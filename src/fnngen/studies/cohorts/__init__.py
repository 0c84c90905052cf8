"""The dissertation's analyses of two cohorts, and the same on public mice."""

from fnngen.studies.citations import ZHANG_2021

CITATIONS = (ZHANG_2021._replace(part="Figures 2.5 and 2.6"),)
