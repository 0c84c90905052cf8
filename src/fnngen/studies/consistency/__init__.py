"""The dissertation's consistency theorem, tested by simulation."""

from fnngen.studies.citations import ZHANG_2021

CITATIONS = (ZHANG_2021._replace(part="Chapter 3"),)
