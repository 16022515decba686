"""Matrix products, and the layers that are made of them."""

import string

import numpy as np

from ..draft import FLOAT, NUMBER
from ..tensor import need
from .book import from_rank, is_short, recipe
from .movement import reshape_to

WIDTHS = (1, 2, 3, 4, 4, 8)


@recipe(4, ranks=from_rank(1))
def dense(g, x, weights=None):
    """`weights` makes the weights, from their shape and the axis of their outputs."""
    shape = [x.size(-1), g.choose(*WIDTHS)]
    return g.add("MatMul", x, weights(shape, 1) if weights else g.weights(shape, shape[0]))


@recipe(3, NUMBER, from_rank(1))
def matmul(g, x):
    batch = [g.or_one(dim, 0.3) for dim in x.dims[:-2]][g.choose(0, 0, 1) :]
    if g.chance(0.15):
        return g.add("MatMul", x, g.operand([x.dims[-1]], x.dtype))
    if x.rank == 1 or g.chance(0.4):
        return g.add("MatMul", x, g.operand([*batch, x.dims[-1], g.dim()], x.dtype, fed=0.5))
    if g.chance(0.4):
        return g.add("MatMul", g.operand([*batch, g.dim(), x.dims[-2]], x.dtype), x)
    need(is_short(x, -1, -2))
    other = g.pick([x.dtype], [x.rank], lambda tensor: tensor.dims == x.dims)
    swapped = g.add("Transpose", other, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
    return g.add("MatMul", *g.shuffled([x, swapped]))


@recipe(4, ranks=[2])
def gemm(g, x):
    left, right, width = g.flag(), g.flag(), g.choose(*WIDTHS)
    rows, inner = x.dims[::-1] if left else x.dims
    weight = g.operand([width, inner] if right else [inner, width])
    bias = g.operand(g.choose([width], [width], [], [1, width], [rows, 1], [rows, width]))
    factors = {name: g.choose(None, None, 0.5, -2.0) for name in ("alpha", "beta")}
    return g.add("Gemm", x, weight, C=g.choose(bias, None), transA=left, transB=right, **factors)


@recipe(1.5, ranks=range(1, 5))
def einsum(g, x):
    need(not x.may_be_empty)
    dims = dict(zip(string.ascii_lowercase, x.dims, strict=False))
    terms, operands = ["".join(dims)], [x]
    if g.chance(0.8):
        dims["z"] = g.dim()
        terms.append("".join(label for label in g.shuffled(dims) if g.chance(0.7)) or "z")
        operands.append(g.operand([dims[label] for label in terms[1]], fed=0.5))
    result = "".join(label for label in g.shuffled(sorted(set("".join(terms)))) if g.chance(0.7))
    return g.add("Einsum", *operands, equation=f"{','.join(terms)}->{result}")


@recipe(1.2, ranks=[3])
def recurrent(g, x):
    need(not x.may_be_empty and is_short(x, 0))
    op, gates = g.choose(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction = g.choose("forward", "forward", "reverse", "bidirectional")
    ways, width = 1 + (direction == "bidirectional"), g.between(1, 4)
    results = g.add(
        op,
        x,
        g.weights([ways, gates * width, x.size(2)], x.size(2)),
        g.weights([ways, gates * width, width], width),
        B=g.choose(None, g.operand([ways, 2 * gates * width])),
        sequence_lens=g.choose(None, None, g.integers([x.dims[1]], 1, x.least(0), np.int32)),
        initial_h=g.choose(None, g.operand([ways, x.dims[1], width])),
        direction=direction,
        hidden_size=width,
        linear_before_reset=g.flag(),
        outputs=2,
    )
    return results[0]


@recipe(1.5, ranks=[4])
def attention(g, x):
    need(g.opset >= 23 and not x.may_be_empty and is_short(x, 2))
    batch, _, length, width = x.dims
    cache = [batch, g.divisor(x.size(1)), g.choose(length, g.dim()), width]
    mask = g.choose(None, g.operand([length, cache[2]]))
    causal = g.flag() if cache[2] == length else 0
    return g.add("Attention", x, g.input(cache), g.input(cache), attn_mask=mask, is_causal=causal)


@recipe(0.8, ranks=from_rank(1))
def classical_model(g, x):
    features = x.size(-1)
    need(not x.may_be_empty)
    rows = reshape_to(g, x, [tuple(e.size // features for e in x.examples), features])

    def numbers(count):
        return g.array([count], *FLOAT).tolist()

    op, attributes = g.choose(
        ("Scaler", {"offset": numbers(features), "scale": numbers(features)}),
        ("Normalizer", {"norm": g.choose("L1", "L2")}),
        ("Binarizer", {"threshold": 0.25}),
        ("LinearRegressor", {"coefficients": numbers(features), "intercepts": numbers(1)}),
    )
    return g.add(op, rows, domain="ai.onnx.ml", **attributes)
