"""A package for each study, with its settings, data, run, tables, figures and citations."""
