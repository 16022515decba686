"""Ops that pick or place elements by index, or by value."""

import numpy as np

from ..draft import ANY, FLOAT, INTEGER, NUMBER
from ..tensor import need
from .book import from_rank, recipe


def indices_into(g, x, axis, dims, dtype=np.int64):
    size = x.least(axis)
    return g.integers(dims, -size if g.opset >= 11 else 0, size - 1, dtype)


def few_dims(g):
    return [g.dim() for _ in range(g.between(0, 2))]


@recipe(4, ANY, from_rank(1))
def gather(g, x):
    axis = g.axis(x.rank)
    indices = indices_into(g, x, axis, few_dims(g), g.choose(*INTEGER))
    return g.add("Gather", x, indices, axis=axis)


@recipe(1.5, INTEGER, range(4))
def look_up(g, x):
    """Computed indices, into a table."""
    rows = 1 + max(int(np.abs(example).max(initial=0)) for example in x.examples)
    need(rows < 50)
    return g.add("Gather", g.operand([rows, *few_dims(g)[:1]]), x)


@recipe(1.2, ANY, from_rank(1))
def gather_elements(g, x):
    axis = g.axis(x.rank)
    dims = [dim if g.chance(0.8) else 1 for dim in x.dims_with(axis, g.dim())]
    return g.add("GatherElements", x, indices_into(g, x, axis, dims), axis=axis)


@recipe(1, ANY, from_rank(1))
def gather_nd(g, x):
    batch = g.between(0, min(1, x.rank - 1)) if g.opset >= 12 else 0
    depth = g.between(1, x.rank - batch)
    size = min(x.least(axis) for axis in range(batch, batch + depth))
    indices = g.integers([*x.dims[:batch], *few_dims(g), depth], -size, size - 1)
    return g.add("GatherND", x, indices, batch_dims=batch)


def distinct_indices(g, size):
    need(size > 0)
    chosen = g.rng.permutation(size)[: g.between(1, size)]
    return chosen - size * g.rng.integers(0, 2, chosen.shape)


def combination(g):
    return g.choose("none", "none", "add", "mul", *(("max", "min") if g.opset >= 18 else ()))


@recipe(0.8, NUMBER, from_rank(1))
def scatter_elements(g, x):
    axis = g.axis(x.rank)
    chosen = distinct_indices(g, x.least(axis))
    dims = x.dims_with(axis, len(chosen))
    line = chosen.reshape([-1] + [1] * (x.rank - 1 - axis % x.rank))
    indices = g.operand(dims, np.int64, lambda shape: np.broadcast_to(line, shape))
    updates = g.operand(dims, x.dtype)
    return g.add("ScatterElements", x, indices, updates, axis=axis, reduction=combination(g))


@recipe(0.8, NUMBER, from_rank(1))
def scatter_nd(g, x):
    chosen = distinct_indices(g, x.least(0))
    columns = [chosen]
    if x.rank > 1 and x.least(1) and g.chance(0.5):
        columns.append(g.rng.integers(0, x.least(1), len(chosen)))
    indices = g.operand([len(chosen), len(columns)], np.int64, lambda _: np.stack(columns, -1))
    updates = g.operand([len(chosen), *x.dims[len(columns) :]], x.dtype, fed=0.5)
    return g.add("ScatterND", x, indices, updates, reduction=combination(g))


@recipe(0.7, INTEGER, range(5))
def one_hot(g, x):
    need(g.opset >= 11)  # Earlier ones leave negative indices open.
    values = g.constant(g.choose([0, 1], [-1, 2.5]), np.float32)
    return g.add("OneHot", x, g.constant(g.between(1, 6)), values, axis=g.axis(x.rank + 1))


@recipe(1.5, NUMBER, from_rank(1))
def top_k(g, x):
    axis = g.axis(x.rank)
    count = g.between(1, min(x.least(axis), 20))
    return g.add("TopK", x, k=count, K=[count], axis=axis, largest=g.flag(), outputs=2)[0]


@recipe(0.6, ANY, from_rank(1))
def select_by_value(g, x):
    """The result's size depends on the data."""
    op, axis = g.choose("NonZero", "Compress", "Compress", "Unique"), g.axis(x.rank)
    if op == "Compress":
        return g.add(op, x, g.operand([x.dims[axis]], np.bool_, fed=0.5), axis=axis)
    need(op != "Unique" or x.dtype not in FLOAT)  # Rounding may make two floats one.
    return g.add(op, x)
