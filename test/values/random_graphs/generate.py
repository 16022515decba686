"""From a seed to a graph."""

import numpy as np

from .case import Case, live_steps, nodes_of
from .draft import Draft
from .options import choose_options
from .recipes import attempt, grow, large, non_finite, weights
from .traits import Trait

OPSETS = [7, 9, 10, 11, 12, 13, 15, 17, 17, 18, 19, 21, 21, 23, 23]
MIN_NODES, MAX_NODES, MAX_NODES_IF_LARGE = 3, 40, 10
MAX_INPUT_ELEMENTS = 1000


def add_input(g, dtype, rank):
    while True:
        dims = [g.dim() for _ in range(rank)]
        if rank >= 3 and g.chance(0.8):  # Layers need to know their channels.
            dims[1] = g.choose(1, 2, 3, 4, 8)
        if Trait.EMPTY_INPUTS in g.traits and g.chance(0.8):
            dims[g.choose(0, g.axis(rank))] = g.symbols[-1]
        if np.prod([max(g.sizes(dim)) for dim in dims]) <= MAX_INPUT_ELEMENTS:
            return g.tensors.append(g.input(dims, dtype))


def add_inputs(g):
    if g.chance(0.3):
        add_input(g, g.choose(np.int32, np.int64, np.bool_), g.between(1, 4))
    for _ in range(2 if Trait.SHARED_NAMES in g.traits else 1):
        add_input(g, np.float32, g.choose(1, 2, 3, 3, 4, 4, 4, 4, 5))
    if Trait.WIDE_INTEGERS in g.traits:
        add_input(g, g.choose(np.int64, np.int64, np.int64, np.int32), g.between(1, 4))
    if Trait.LARGE in g.traits:
        g.tensors.append(large.large_input(g))


def unread(steps):
    read = {tensor for step in steps for tensor in step.reads}
    return [tensor for step in steps for tensor in step.results if tensor not in read]


def choose_outputs(g):
    """What may not be an output is tested for infinity or NaN instead."""
    for tensor in unread(g.steps):
        if not g.promise.may_output(tensor):
            with attempt(g):
                non_finite.test(g, tensor)
    ends = set(unread(g.steps))
    results = [tensor for step in g.steps for tensor in step.results]
    return [t for t in results if (t in ends or g.chance(0.08)) and g.promise.may_output(t)]


def generate(seed):
    g = Draft(seed, OPSETS)
    add_inputs(g)
    most = MAX_NODES_IF_LARGE if Trait.LARGE in g.traits else MAX_NODES
    if Trait.WEIGHTS in g.traits:
        g.weight_formats = g.choose(*weights.FORMATS)
    grow(g, g.between(MIN_NODES, most))
    while len(nodes_of(g.steps)) > MAX_NODES:
        g.steps.pop()

    while not (outputs := choose_outputs(g)):
        grow(g, len(g.steps) + 1)
    # The last run returns to the sizes of the first, which shows state kept in between.
    runs = [*range(g.feeds), 0] if g.symbols else list(range(g.feeds))
    case = Case(live_steps(g.steps, outputs), outputs, g.opset, runs)
    return case.with_options(choose_options(g, [*case.inputs, *outputs]))
