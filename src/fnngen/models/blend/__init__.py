"""The blend: one model that learns which kinds of genetic effect a trait has."""

from fnngen.models.blend.model import Blend, Prediction

__all__ = ["Blend", "Prediction"]
