"""The Bayesian regularised neural network."""

from fnngen.models.brnn.model import BRNN, RelationshipBRNN

__all__ = ["BRNN", "RelationshipBRNN"]
