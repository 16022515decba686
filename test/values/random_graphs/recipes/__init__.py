"""Ways to extend a graph, by op family. Importing a family enters its recipes in the book."""

from . import (
    control_flow,
    elementwise,
    idioms,
    images,
    indexing,
    large,
    matrices,
    movement,
    non_finite,
    quantization,
    reduction,
    sizes,
    weights,
    wide_integers,
)
from .book import attempt, grow

__all__ = [
    "attempt",
    "control_flow",
    "elementwise",
    "grow",
    "idioms",
    "images",
    "indexing",
    "large",
    "matrices",
    "movement",
    "non_finite",
    "quantization",
    "reduction",
    "sizes",
    "weights",
    "wide_integers",
]
