"""Transfer learning from a biobank to smaller cohorts."""

from fnngen.studies.citations import ZHANG_2021

CITATIONS = (ZHANG_2021._replace(part="Figures 4.3 to 4.7"),)
