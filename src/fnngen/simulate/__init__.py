"""Simulated genomes and traits."""
