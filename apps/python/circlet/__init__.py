"""Converts ONNX models to Circle and TFLite files that run, and proves that they do.

The names that this module exports are the whole public API.
"""

from .api import check, convert, shapes, verify
from .errors import CircletError, InvalidError, RefusedError
from .results import (
    Comparison,
    Conversion,
    Decoding,
    Diagnostic,
    Divergence,
    Run,
    Shapes,
    Tensor,
    Verdict,
    Verification,
)

__all__ = [
    "CircletError",
    "Comparison",
    "Conversion",
    "Decoding",
    "Diagnostic",
    "Divergence",
    "InvalidError",
    "RefusedError",
    "Run",
    "Shapes",
    "Tensor",
    "Verdict",
    "Verification",
    "check",
    "convert",
    "shapes",
    "verify",
]
