"""Users' files: genotypes, phenotypes and covariates, and how their samples match."""
