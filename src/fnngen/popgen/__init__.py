"""The population's mutation rate θ = 4Nu and recombination rate ρ = 4Nc, from haplotypes."""
