"""Ops that work along axes."""

import numpy as np

from ..draft import FLOAT, NUMBER
from ..tensor import need
from .book import from_rank, recipe


@recipe(6, NUMBER, from_rank(1))
def reduce(g, x):
    kinds = ["Sum", "Max", "Min", "L1", "SumSquare"]
    if x.dtype in FLOAT:
        kinds += ["Mean", "Mean", "Mean", "Prod", "L2", "LogSumExp"]
    kind = g.choose(*kinds)
    axes = g.choose(None, g.axes(x.rank), g.axes(x.rank), g.axes(x.rank, 1), [x.rank - 1])
    if x.may_be_empty:
        # onnxruntime then ignores negative axes.
        axes = axes and [axis % x.rank for axis in axes]
        need(kind in ("Sum", "L1", "Prod") or all(map(x.least, axes or range(x.rank))))
    return g.add(f"Reduce{kind}", x, axes=axes, keepdims=g.flag())


@recipe(1.5, NUMBER, from_rank(1))
def arg_reduce(g, x):
    op, axis = g.choose("ArgMax", "ArgMin"), g.axis(x.rank)
    need(not x.may_be_empty or (axis >= 0 and x.least(axis) > 0))
    return g.add(op, x, axis=axis, keepdims=g.flag(), select_last_index=g.flag())


@recipe(1, NUMBER, from_rank(1))
def cumulative_sum(g, x):
    return g.add("CumSum", x, axis=g.axis(x.rank), exclusive=g.flag(), reverse=g.flag())


@recipe(3, ranks=from_rank(1))
def softmax(g, x):
    op = g.choose("Softmax", "Softmax", "Softmax", "LogSoftmax", "Hardmax")
    return g.add(op, x, axis=g.choose(x.rank - 1, g.axis(x.rank)))


@recipe(2, ranks=from_rank(2))
def batch_norm(g, x):
    channels = [x.size(1)]
    scale, bias, mean = (g.operand(channels, fed=0.03) for _ in range(3))
    variance = g.operand(channels, fill=lambda shape: g.rng.uniform(0.5, 2, shape), fed=0.03)
    return g.add("BatchNormalization", x, scale, bias, mean, variance)


@recipe(1.5, ranks=from_rank(1))
def layer_norm(g, x):
    axis = g.choose(-1, -1, g.axis(x.rank))
    need(all(map(min, x.dims[axis:])))
    op, dims = g.choose("LayerNormalization", "RMSNormalization"), x.dims[axis:]
    return g.add(op, x, g.operand(dims), B=g.choose(None, g.operand(dims)), axis=axis, epsilon=1e-2)


@recipe(1.5, ranks=range(3, 6))
def channel_norm(g, x):
    channels = x.size(1)
    need(not x.may_be_empty)
    op = g.choose("InstanceNormalization", *(["GroupNormalization"] if g.opset >= 21 else []))
    scale, bias = g.operand([channels]), g.operand([channels])
    return g.add(op, x, scale, bias, num_groups=g.divisor(channels), epsilon=1e-2)


@recipe(0.5, ranks=from_rank(1))
def lp_norm(g, x):
    return g.add("LpNormalization", x, axis=g.axis(x.rank), p=g.between(1, 2))


@recipe(0.5, ranks=[4])
def local_response_norm(g, x):
    return g.add("LRN", x, size=g.choose(1, 3, 5), alpha=0.3, beta=g.choose(0.5, 0.75), bias=1.5)


@recipe(0.3, ranks=[3])
def skip_layer_norm(g, x):
    skip = g.pick(FLOAT, [3], lambda tensor: tensor.dims == x.dims)
    weights = [g.operand([x.size(-1)]) for _ in range(g.between(1, 3))]
    return g.add("SkipLayerNormalization", x, skip, *weights, epsilon=1e-2, domain="com.microsoft")


@recipe(0.3, ranks=range(2, 5))
def fourier_transform(g, x):
    need(not x.may_be_empty)
    signal = g.add("Unsqueeze", x, axes=[x.rank])
    axis = g.between(1, x.rank - 1)
    # onnxruntime's own error grows with the length, to 1e-5 of the peak at 160.
    need(all(example.shape[axis] <= 32 for example in x.examples))
    return g.add("DFT", signal, axis=np.int64(axis), onesided=g.flag())
