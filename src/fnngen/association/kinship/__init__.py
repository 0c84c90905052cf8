"""The kinship that the score test allows for: from markers, a file, or a column of families."""
