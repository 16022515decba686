"""Converts ONNX models to Circle and TFLite files that run, and proves that they do.

The names that this module exports are the whole public API.
"""

from .api import check, convert, quantize, shapes, verify
from .errors import CircletError, InvalidError, RefusedError
from .results import (
    Accuracy,
    Comparison,
    Conversion,
    Decoding,
    Diagnostic,
    Divergence,
    LayerCost,
    LiftedLayer,
    Quantization,
    Run,
    Shapes,
    Tensor,
    Verdict,
    Verification,
)

__all__ = [
    "Accuracy",
    "CircletError",
    "Comparison",
    "Conversion",
    "Decoding",
    "Diagnostic",
    "Divergence",
    "InvalidError",
    "LayerCost",
    "LiftedLayer",
    "Quantization",
    "RefusedError",
    "Run",
    "Shapes",
    "Tensor",
    "Verdict",
    "Verification",
    "check",
    "convert",
    "quantize",
    "shapes",
    "verify",
]
