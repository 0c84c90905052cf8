"""Convolutional networks over blocks of linkage disequilibrium."""

from fnngen.models.ldcnn.model import LDCNN, NaiveCNN

__all__ = ["LDCNN", "NaiveCNN"]
