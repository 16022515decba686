"""Runs each new node, which tells whether it is valid and what it gives."""

import numpy as np

from .reference import Reference
from .rounding import EXACT, is_near, is_stable, peak_share, with_errors
from .tensor import MAX_MAGNITUDE, MAX_RANK, Tensor, need, peak, twice
from .traits import Trait


def is_modest(g, array):
    if array.dtype.kind == "f":
        return peak(array) < MAX_MAGNITUDE
    return Trait.WIDE_INTEGERS in g.traits or peak(array) < max(MAX_MAGNITUDE, g.max_elements)


def run_examples(g, reference, fed):
    """For each result, its array in each feed."""
    runs = []
    for feed in range(g.feeds):
        runs.append(reference.run({tensor.name: tensor.examples[feed] for tensor in fed}))
        for array, first in zip(runs[-1], runs[0], strict=True):
            need(array.size <= g.max_elements and array.ndim == first.ndim <= MAX_RANK)
    return [list(arrays) for arrays in zip(*runs, strict=True)]


def cast_shadows(g, reference, reads, results):
    """Gives the results their shadows, which must stay near the examples."""
    exact = reference.op in EXACT
    fed = [tensor for tensor in reads if not tensor.constant]
    if not all(tensor.is_exact if exact else tensor.dtype.kind != "f" for tensor in fed):
        shadows = {t.name: t.shadows if exact else with_errors(t.shadows, g.rng, 0) for t in fed}
        for run in range(2 * g.feeds):
            arrays = reference.run({name: given[run] for name, given in shadows.items()})
            for result, shadow in zip(results, arrays, strict=True):
                need(is_near(shadow, result.examples[run // 2]))
                if shadow.dtype.kind == "f":
                    result.shadows[run] = shadow
    if not exact:
        for result in results:
            result.shadows = with_errors(result.shadows, g.rng, peak_share(reference.op, reads))


def evaluate(g, nodes, reads, step):
    """The last node's results. Raises Unfit unless they are valid, modest and stable."""
    reference = Reference(g, nodes, reads)
    examples = run_examples(g, reference, [tensor for tensor in reads if not tensor.constant])
    results = [
        Tensor(name, arrays, twice(arrays), step=step, readable=step is None)
        for name, arrays in zip(nodes[-1].output, examples, strict=True)
    ]
    for result in results:
        if not result.is_finite:
            # The promise is followed through the main graph, so they must not arise in a subgraph.
            need(Trait.NON_FINITE in g.traits)
            need(g.depth == 0 or not all(tensor.is_finite for tensor in reads))
        if not all(is_modest(g, array) for array in result.examples):
            # A wide integer may become a float, as an output.
            need(reference.op == "Cast" and result.dtype == np.float32 and g.depth == 0)
            result.readable = False
    if step is None:
        cast_shadows(g, reference, reads, results)
        need(is_stable(nodes[-1], reads, results, g.opset))
    return results
