"""Keeps infinity and NaN on the paths where circlet promises to keep them.

Elementwise ops, pools, reductions and softmax keep them on every path to an IsInf or IsNaN, and
from a division or a mask to an output. Elementwise ops keep an input's NaN up to an output.
"""

import enum

import numpy as np

from .families import ELEMENTWISE, MEASURES, MOVES, POOLS, REDUCTIONS, SOFTMAXES, TESTS

KEEPERS = ELEMENTWISE | MOVES | POOLS | REDUCTIONS | SOFTMAXES | TESTS | MEASURES | {"If"}
DIVISIONS = {"Div", "Reciprocal"}


class Reach(enum.IntEnum):
    """How far a tensor may go."""

    TESTS = 0  # Even if it is finite again, it may be wrong until something tests it.
    OUTPUTS_BY_ELEMENTWISE = 1
    OUTPUTS = 2
    ANYWHERE = 3


class Promise:
    def __init__(self):
        self.reaches = {}
        self.tested = {}  # For the result of a test, its operand.

    def reach(self, tensor):
        if tensor in self.reaches:
            return self.reaches[tensor]
        if tensor.is_finite:
            return Reach.ANYWHERE
        if tensor.constant:  # A mask.
            return Reach.OUTPUTS
        has_infinity = any(np.isinf(example).any() for example in tensor.examples)
        return Reach.TESTS if has_infinity else Reach.OUTPUTS_BY_ELEMENTWISE

    def may_read(self, node, reads):
        keeps = node.op_type in KEEPERS and not node.domain
        return keeps or all(self.reach(tensor) is Reach.ANYWHERE for tensor in reads)

    def may_output(self, tensor):
        return self.reach(tensor) is not Reach.TESTS

    def follow(self, step):
        """Notes the reach of the step's results. False if the step leaves the promise."""
        if step.op in TESTS:
            self.tested[step.results[0]] = step.reads[0]
        for result in step.results:
            self.reaches[result] = self.reach_after(step, result)
        return self.may_read(step.nodes[-1], [*step.reads, *step.results])

    def reach_after(self, step, result):
        if step.op in TESTS | MEASURES:
            return Reach.ANYWHERE
        reads = step.reads
        if step.op == "Where" and result.is_finite:  # As in nan_to_num.
            reads = [tensor for tensor in reads if tensor is not self.tested.get(reads[0])]
        reach = min(map(self.reach, reads))
        if reach is Reach.ANYWHERE and not result.is_finite:
            return Reach.OUTPUTS if step.op in DIVISIONS else Reach.TESTS
        if reach is not Reach.ANYWHERE and step.op == "If":  # Its branches may hold any keeper.
            return Reach.TESTS
        if reach is Reach.OUTPUTS_BY_ELEMENTWISE and step.op not in ELEMENTWISE | MOVES:
            return Reach.TESTS
        return Reach.ANYWHERE if reach is not Reach.TESTS and result.is_finite else reach


def is_promised(steps, outputs):
    promise = Promise()
    return all(map(promise.follow, steps)) and all(map(promise.may_output, outputs))
