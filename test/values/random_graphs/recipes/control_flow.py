"""Branches and loops, whose bodies are random graphs too, and sequences."""

import numpy as np
from onnx import TensorProto, helper

from ..case import live_steps, nodes_of, read_from_outside
from ..draft import ANY, FLOAT
from ..tensor import need
from . import sizes
from .book import from_rank, grow, is_short, recipe

MAX_DEPTH = 2


def open_body(g):
    need(g.depth < MAX_DEPTH)
    return g.subgraph()


def like(body, x, same_dims):
    """Grows the body from `x`, and gives a value of the same type and rank."""

    def fits(tensor):
        return not same_dims or tensor.dims == x.dims

    body.tensors.append(x)
    grow(body, len(body.steps) + body.between(0, 4))
    last = body.readable()[-1]
    if (last.dtype, last.rank) == (x.dtype, x.rank) and fits(last):
        return last
    if x.dtype in FLOAT and last.dtype in ANY and not last.may_be_empty:
        mean = body.add("ReduceMean", body.add("Cast", last, to=TensorProto.FLOAT), keepdims=0)
        return body.add("Add", x, mean)
    return body.pick([x.dtype], [x.rank], fits)


def close_body(body, formals, results):
    """The subgraph, and what it reads from the graphs around it."""
    outputs = [body.add("Identity", result) for result in results]
    steps = body.steps if body.chance(0.1) else live_steps(body.steps, outputs)
    graph = helper.make_graph(
        nodes_of(steps),
        "body",
        [tensor.declaration for tensor in formals],
        [tensor.declaration for tensor in outputs],
    )
    return graph, [tensor for tensor in read_from_outside(steps) if tensor not in formals]


def condition(g, x):
    kind = g.choose("input", "input", "data", "size", "constant")
    if kind == "data":
        return g.add("Greater", g.add("ReduceSum", g.pick(FLOAT), keepdims=0), g.number(0))
    if kind == "size":
        return g.add("Greater", g.add("Size", x), g.constant(g.choose(*x.examples).size))
    return g.operand([], np.bool_, fed=kind == "input")


@recipe(2.5, ANY)
def branch(g, x):
    test, same_dims = condition(g, x), g.chance(0.6)
    graphs, captures = {}, []
    for name in ("then_branch", "else_branch"):
        body = open_body(g)
        graphs[name], captured = close_body(body, [], [like(body, x, same_dims)])
        captures += captured
    return g.add("If", test, captures=captures, **graphs)


def trip_count(g, least):
    if g.chance(0.25):
        count = sizes.as_scalar(g, sizes.any_size(g))
        need(all(least <= example <= 8 for example in count.examples))
        return count
    return g.integers([], least, 3)


@recipe(2, ANY)
def loop(g, x):
    body = open_body(g)
    start = g.constant(True)
    index, going, state = body.formal(g.constant(0)), body.formal(start), body.formal(x)
    if g.chance(0.3):
        body.add("Add", state, body.add("Cast", index, to=x.element_type))
    # Nodes were tried on the first state alone, so only a plain body may change its size.
    if x.rank and g.chance(0.2):
        results = [body.add("Concat", state, x, axis=g.axis(x.rank))]
    else:
        results = [like(body, state, same_dims=True)]
        if g.chance(0.5):
            results.append(g.choose(index, state, results[0]))
    goes_on = body.add("Less", index, g.integers([], 0, 2)) if g.chance(0.3) else going
    graph, captures = close_body(body, [index, going, state], [goes_on, *results])
    # Without an iteration, ONNX leaves the shape of what is collected open.
    count = trip_count(g, least=len(results) - 1)
    return g.add("Loop", count, start, x, body=graph, captures=captures, outputs=len(results))


@recipe(0.8, ranks=from_rank(1))
def scan(g, x):
    need(not x.may_be_empty)
    axis = g.between(0, x.rank - 1)
    need(is_short(x, axis))
    first = g.add("Gather", x, g.constant(0), axis=axis)
    body = open_body(g)
    state, row = body.formal(first), body.formal(first)
    result = like(body, body.add(g.choose("Add", "Max"), state, row), same_dims=True)
    graph, captures = close_body(body, [state, row], [result, g.choose(result, state, row)])
    return g.add(
        "Scan",
        first,
        x,
        body=graph,
        num_scan_inputs=1,
        scan_input_axes=[axis],
        scan_input_directions=[g.flag()],
        scan_output_axes=[g.between(0, x.rank - 1)],
        scan_output_directions=[g.flag()],
        captures=captures,
        outputs=2,
    )


@recipe(1, ANY, from_rank(1))
def through_sequence(g, x):
    need(not x.may_be_empty)
    axis = g.axis(x.rank)
    need(is_short(x, axis))
    if g.chance(0.5):
        parts = g.sequence("SplitToSequence", x, axis=axis, keepdims=g.flag())
    else:
        parts = g.sequence("SequenceConstruct", x, g.operand(x.dims, x.dtype))
        parts = g.sequence("SequenceInsert", parts, x, position=g.choose(None, 0, -1))
    if g.chance(0.4):
        return g.add("SequenceAt", parts, g.integers([], -1, 0))
    return g.add("ConcatFromSequence", parts, axis=axis, new_axis=g.flag())
