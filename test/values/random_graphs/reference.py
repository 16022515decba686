"""What a node gives. onnxruntime says so, except for values on which it is inexact itself.

It computes some integer ops in doubles, and some of its kernels drop NaN or clamp infinity. There
ONNX's evaluator, which is plain numpy, decides or must agree.
"""

import warnings
from functools import cached_property

import numpy as np
import onnxruntime as ort
from harness.build import IR_VERSION, OTHER_DOMAINS
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from .families import COMPARISONS, CONTROL_FLOW, MAX_POOLS, MEASURES, MOVES, POOLS, TESTS
from .rounding import is_near
from .tensor import Unfit, is_finite, is_wide, magnitudes, need
from .traits import Trait

REJECTIONS = (
    errors.Fail,
    errors.InvalidArgument,
    errors.InvalidGraph,
    errors.NotImplemented,
    errors.RuntimeException,
)

# On wide integers.
EXACT_IN_ONNXRUNTIME = {
    *(MOVES | MEASURES | CONTROL_FLOW | COMPARISONS),
    *("Add", "And", "ArgMax", "ArgMin", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor"),
    *("Cast", "CastLike", "Mul", "NonZero", "Not", "OneHot", "Or", "ScatterElements", "ScatterND"),
    *("BitShift", "Range", "Sub", "TopK", "Unique", "Xor"),
}
EXACT_IN_NUMPY = {
    *("Abs", "Clip", "CumSum", "Div", "MatMul", "Max", "Min", "Mod", "Neg", "Pow", "ReduceL1"),
    *("ReduceMax", "ReduceMin", "ReduceSum", "ReduceSumSquare", "Sign"),
}
# The power of the terms of each sum. One that overflows wraps in numpy and saturates elsewhere.
SUMS = {"ReduceL1": 1, "ReduceSum": 1, "ReduceSumSquare": 2}

# On infinity and NaN.
RIGHT_IN_ONNXRUNTIME = MOVES | MEASURES | TESTS | (POOLS - MAX_POOLS) | {"If"}
RIGHT_IN_NUMPY = {"Clip", "Max", "Min", "ReduceMax", "ReduceMin", "Relu"}


def model_of(nodes, inputs, outputs, constants, opset):
    stored = [numpy_helper.from_array(tensor.examples[0], tensor.name) for tensor in constants]
    graph = helper.make_graph(nodes, "random", inputs, outputs, stored)
    opsets = [helper.make_opsetid(*entry) for entry in {"": opset, **OTHER_DOMAINS}.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def nodes_within(nodes):
    """With those of their subgraphs."""
    graphs = [entry.g for node in nodes for entry in node.attribute if entry.HasField("g")]
    return [*nodes, *(node for graph in graphs for node in nodes_within(graph.node))]


class Reference:
    """Runs the nodes of one step of the draft `g`. Raises Unfit if they have no sure result."""

    def __init__(self, g, nodes, reads):
        self.nodes, self.op, self.traits = nodes, nodes[-1].op_type, g.traits
        # A whole subgraph runs on onnxruntime, so numpy cannot overrule it there.
        self.is_nested = g.depth > 0
        constants = [tensor for tensor in reads if tensor.constant]
        self.constants = {tensor.name: tensor.examples[0] for tensor in constants}
        inputs = [tensor.declaration for tensor in reads if not tensor.constant]
        outputs = [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output]
        self.model = model_of(nodes, inputs, outputs, constants, g.opset)
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self.session = ort.InferenceSession(self.model.SerializeToString(), options)
        except REJECTIONS as error:
            raise Unfit from error

    def run(self, feed):
        operands = feed | self.constants
        if Trait.WIDE_INTEGERS in self.traits and not self.is_exact_on_wide_integers:
            if any(map(is_wide, operands.values())):
                return self.run_on_wide_integers(feed, operands[self.nodes[0].input[0]])
            results = self.run_onnxruntime(feed)
            need(not any(map(is_wide, results)))
        else:
            results = self.run_onnxruntime(feed)
        if Trait.NON_FINITE not in self.traits or self.op in RIGHT_IN_ONNXRUNTIME:
            return results
        is_ordinary = all(map(is_finite, [*operands.values(), *results]))
        return results if is_ordinary else self.run_on_non_finite(feed, results)

    @cached_property
    def is_exact_on_wide_integers(self):
        return all(node.op_type in EXACT_IN_ONNXRUNTIME for node in nodes_within(self.nodes))

    def run_on_wide_integers(self, feed, first):
        need(self.op in EXACT_IN_NUMPY and not self.is_nested and first.dtype.kind in "iu")
        limits = np.iinfo(first.dtype)
        if self.op in SUMS:
            need((magnitudes(first) ** SUMS[self.op]).sum() < 0.99 * limits.max)
        if self.op in ("Div", "Mod"):  # Dividing it by -1 traps.
            need(limits.min not in first)
        return self.run_numpy(feed)

    def run_on_non_finite(self, feed, results):
        if self.op in MAX_POOLS:
            need(not self.is_nested and len(feed) == 1)
            return [self.pool_maximum(*feed.items())]
        if self.op.startswith("Cast"):  # ONNX leaves open what integer they become.
            need(results[0].dtype.kind in "fb")
        need(self.op not in CONTROL_FLOW and not self.nodes[-1].domain)
        second_opinion = self.run_numpy(feed)
        if self.op in RIGHT_IN_NUMPY and not self.is_nested:
            return second_opinion
        need(all(map(is_near, second_opinion, results)))
        return results

    def pool_maximum(self, named):
        """With stand-ins that onnxruntime can order. NaN is the greatest, since it must stay."""
        name, x = named
        (pooled,) = self.run_onnxruntime({name: np.nan_to_num(x, True, 2e30, 1e30, -1e30)})
        for stand_in, value in ((2e30, np.nan), (1e30, np.inf), (-1e30, -np.inf)):
            pooled[pooled == np.float32(stand_in)] = value
        return pooled

    def run_onnxruntime(self, feed):
        try:
            return self.session.run(None, feed)
        except REJECTIONS as error:
            raise Unfit from error

    @cached_property
    def evaluator(self):
        return ReferenceEvaluator(self.model)

    def run_numpy(self, feed):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return [np.asarray(result) for result in self.evaluator.run(None, feed)]
        except (TypeError, ValueError, RuntimeError) as error:
            raise Unfit from error
