"""The LD-block CNN against its paper's baselines, on a simulated stand-in and on mice."""

from fnngen.studies.citations import Citation

CITATIONS = (
    Citation(
        "A biological knowledge guided neural network for genotype-phenotype prediction in ADNI",
        part="Table 1 and Figure 2; the title is descriptive, as our copy has no title page",
    ),
)
