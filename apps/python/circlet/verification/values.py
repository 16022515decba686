"""Draws random inputs that are valid for the way in which the model uses them."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from onnx import GraphProto, NodeProto

from ..results import Dim, Shapes, Tensor
from . import dims
from .arrays import Array, Feed, is_integral, numpy_type
from .graph import nested

# Ops whose result holds nothing but values of their first input.
_MOVERS = {
    *("Cast", "CastLike", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"),
    *("Expand", "Tile", "Slice", "Split", "Gather", "Pad"),
}
_ALONG_AN_AXIS = {"Gather", "GatherBlockQuantized", "GatherElements", "Scatter", "ScatterElements"}
_RECURRENT = {"RNN", "GRU", "LSTM"}


@dataclass(frozen=True)
class Style:
    """The ranges of inputs that have no known role. Without `floats`, those are normal."""

    floats: tuple[float, float] | None
    integers: tuple[int, int]
    mask: int


# The later ones are for models that reject the first, or give NaN for it, as a logarithm does.
STYLES = (Style(None, (1, 9), 1), Style((0.1, 0.9), (1, 1), 1), Style((1.1, 2), (0, 0), 0))


class FeedMaker:
    def __init__(self, graph: GraphProto, shapes: Shapes, seed: int) -> None:
        self._inputs = shapes.inputs
        self._shapes = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
        self._shapes |= {name: tensor.shape for name, tensor in shapes.tensors.items()}
        self._readers: dict[str, list[tuple[NodeProto, int]]] = {}
        for node in nested(graph.node):
            for position, name in enumerate(node.input):
                self._readers.setdefault(name, []).append((node, position))
        self.rng = np.random.default_rng(seed)

    def draw(self, sizes: dims.Sizes, style: Style, turn: int) -> Feed:
        """In the first style, the turns after 0 pad the masks, and turn 1 flips the switches."""
        return {
            tensor.name: np.asarray(
                self._draw(tensor, sizes, style, turn), numpy_type(tensor.dtype)
            )
            for tensor in self._inputs
        }

    def _draw(self, tensor: Tensor, sizes: dims.Sizes, style: Style, turn: int) -> Array:
        shape = tuple(dims.evaluate(dim, sizes) for dim in tensor.shape)
        dtype, name = numpy_type(tensor.dtype), tensor.name.lower()
        limits = self._evaluated(self._index_limits(tensor.name), sizes)
        if limits:
            # Scatters are defined only for distinct indices.
            limit = min(limits)
            if np.issubdtype(dtype, np.integer):
                limit = min(limit, np.iinfo(dtype).max + 1)
            return self.rng.choice(limit, shape, replace=bool(np.prod(shape) > limit))
        if "mask" in name and shape:
            padded = turn > 0 and style is STYLES[0]
            return self._padding_mask(shape) if padded else np.full(shape, style.mask)
        if dtype == np.bool_ and tensor.shape in ((), (1,)) and style is STYLES[0] and turn < 2:
            return np.full(shape, turn == 1)  # So both branches of an If run.
        if not is_integral(dtype):
            if style.floats is None:
                return self.rng.standard_normal(shape)
            return self.rng.uniform(*style.floats, shape)
        least, greatest = self._range(tensor, sizes, style)
        return self.rng.integers(least, greatest, shape, endpoint=True)

    def _range(self, tensor: Tensor, sizes: dims.Sizes, style: Style) -> tuple[int, int]:
        dtype = numpy_type(tensor.dtype)
        if dtype == np.bool_:
            return 0, 1
        if lengths := self._evaluated(self._length_limits(tensor), sizes):
            return 1, min(lengths)
        if dtype.itemsize == 1 and style.floats is None:  # Pixels, or quantised values.
            return np.iinfo(dtype).min, np.iinfo(dtype).max
        return style.integers

    def _padding_mask(self, shape: tuple[int, ...]) -> Array:
        length = shape[-1]
        kept = self.rng.integers((length + 1) // 2, length, (*shape[:-1], 1), endpoint=True)
        return np.arange(length) < kept

    def _index_limits(self, name: str) -> Iterator[Dim]:
        """The size of each axis that the tensor's values index."""
        for node, position in self._uses(name):
            indexed = self._shapes.get(node.input[0])
            if position != 1 or not indexed:
                continue
            if node.op_type in _ALONG_AN_AXIS:
                yield indexed[_integer_attribute(node, "axis")]
            elif node.op_type in ("GatherND", "ScatterND"):
                depth = self._shapes.get(node.input[1], (None,))[-1]
                axes = indexed[_integer_attribute(node, "batch_dims") :]
                yield from axes[:depth] if isinstance(depth, int) else axes

    def _length_limits(self, tensor: Tensor) -> Iterator[Dim]:
        """The number of steps of each sequence whose lengths the tensor gives."""
        for node, position in self._uses(tensor.name):
            if node.op_type in _RECURRENT and position == 4 and node.input[0] in self._shapes:
                yield self._shapes[node.input[0]][_integer_attribute(node, "layout")]
        if "len" in tensor.name.lower():
            for other in self._inputs:
                yield from (dim for dim in other.shape[1:] if isinstance(dim, str))

    def _uses(self, name: str) -> Iterator[tuple[NodeProto, int]]:
        """Each node that reads the tensor's values, however they are moved, and at which input."""
        pending, seen = [name], {name}
        while pending:
            for node, position in self._readers.get(pending.pop(), []):
                yield node, position
                if (node.op_type in _MOVERS and position == 0) or node.op_type == "Concat":
                    pending += [output for output in node.output if output not in seen]
                    seen.update(node.output)

    @staticmethod
    def _evaluated(limits: Iterator[Dim], sizes: dims.Sizes) -> list[int]:
        known = []
        for limit in limits:
            with contextlib.suppress(KeyError):  # It depends on data.
                known.append(max(1, dims.evaluate(limit, sizes)))
        return known


def _integer_attribute(node: NodeProto, name: str) -> int:
    return next((int(attribute.i) for attribute in node.attribute if attribute.name == name), 0)
