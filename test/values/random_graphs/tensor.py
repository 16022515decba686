"""A value of a random graph, known by what it holds in each run."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from onnx import helper

MAX_RANK = 6
MAX_MAGNITUDE = 1e4


class Unfit(Exception):
    """What a recipe tried makes no valid or no telling graph, so another is tried."""


def need(condition):
    if not condition:
        raise Unfit


def is_finite(array):
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())


def magnitudes(array):
    """With 0 in place of infinity and NaN."""
    values = np.abs(array, dtype=np.float64)
    return values if is_finite(array) else np.where(np.isfinite(values), values, 0)


def peak(array):
    return magnitudes(array).max(initial=0)


def is_wide(array):
    return array.dtype.kind in "iu" and peak(array) >= MAX_MAGNITUDE


def twice(examples):
    """The shadows of values that rounding has not touched."""
    return [example for example in examples for _ in range(2)]


@dataclass(eq=False)
class Tensor:
    """`examples` has an array for each feed. `shadows` has two more for each, from runs with
    exaggerated rounding errors of either sign."""

    name: str
    examples: list
    shadows: list
    constant: bool = False
    dequantized: bool = False  # Computed from quantised values.
    step: float | None = None  # How far an integer kernel may be off.
    readable: bool = True  # Whether later nodes may take it.

    @property
    def dtype(self):
        return self.examples[0].dtype

    @property
    def element_type(self):
        return helper.np_dtype_to_tensor_dtype(self.dtype)

    @property
    def rank(self):
        return self.examples[0].ndim

    @property
    def dims(self):
        """For each axis, its size in each feed."""
        return list(zip(*(example.shape for example in self.examples), strict=True))

    @property
    def is_exact(self):
        return all(shadow is self.examples[run // 2] for run, shadow in enumerate(self.shadows))

    @cached_property
    def is_finite(self):
        return all(map(is_finite, self.examples))

    @property
    def may_be_empty(self):
        return not all(example.size for example in self.examples)

    @property
    def declaration(self):
        """Its type and rank."""
        return helper.make_tensor_value_info(self.name, self.element_type, [None] * self.rank)

    def dims_with(self, axis, dim):
        dims = self.dims
        dims[axis] = dim
        return dims

    def is_static(self, axis):
        return len(set(self.dims[axis])) == 1

    def size(self, axis):
        """Of an axis that must be static, and not empty."""
        need(self.is_static(axis) and self.least(axis) > 0)
        return self.least(axis)

    def least(self, axis):
        return min(self.dims[axis])

    def most(self, axis):
        return max(self.dims[axis])
