"""Tables of phenotypes and covariates, as users and other programs write them.

A table is read in one pass, which `fnngen.io.cohort.match_tables` runs:

| Step | Modules | Result |
|---|---|---|
| Parse | `parsing` (on `workbook`, `grid`, `headers`, `plink`, `tassel`), `id_column` | `Table` |
| Assign roles | `roles`, `time_axes`, `wide_header`, `survival` | Each column's role |
| Convert and validate | `phenotypes`, `covariates`, `families` (on `values`) | Arrays |
| Build | `fnngen.io.cohort` | `Dataset` |

Whether a value is plausible is decided in `fnngen.validation`, never here.
"""
