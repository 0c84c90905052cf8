"""Public data sets: checksum-verified downloads, and their readers."""
