"""Seeded random ONNX graphs, their trial on the real runtimes, and the shrinking of failures."""

from .campaign import try_together
from .case import Case
from .generate import generate
from .shrink import shrink
from .trial import Outcome, Verdict, worst_outcomes

__all__ = ["Case", "Outcome", "Verdict", "generate", "shrink", "try_together", "worst_outcomes"]
