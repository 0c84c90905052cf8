"""Tests of whether a predictor changes a curve, and estimates of its effect along the curve."""

from fnngen.association.curves import Curves
from fnngen.association.effect import Effect
from fnngen.association.methods import METHODS
from fnngen.association.scan import Scan, associate

__all__ = ["METHODS", "Curves", "Effect", "Scan", "associate"]
