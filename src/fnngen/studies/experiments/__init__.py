"""A user's own simulation study: a grid of factors, and any models."""
