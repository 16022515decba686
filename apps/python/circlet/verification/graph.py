"""Questions about an ONNX graph, and cutting it."""

import graphlib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

from ..results import Tensor
from .arrays import numpy_type

_HALVES = (TensorProto.FLOAT16, TensorProto.BFLOAT16)
_ROUNDING_OP = re.compile("QuantizeLinear|DynamicQuantize|QLinear|QGemm|QAttention|MatMulNBits")
_SCALED_OP = re.compile(f"{_ROUNDING_OP.pattern}|DequantizeLinear")
_RANDOM_OP = re.compile("Random|Bernoulli|Multinomial")


def name_of(node: NodeProto) -> str:
    """What circlet's diagnostics call it."""
    return str(node.name or node.output[0])


def nested(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    """These nodes, and all in their subgraphs."""
    for node in nodes:
        yield node
        for graph in _subgraphs(node):
            yield from nested(graph.node)


def rounds_activations(model: ModelProto) -> bool:
    return any(_ROUNDING_OP.match(node.op_type) for node in _all_nodes(model))


def scales(model: ModelProto) -> Iterator[TensorProto]:
    """The stored scales of its quantised operators."""
    nodes = list(_all_nodes(model))
    # With dynamic quantisation, a weight's scale is multiplied by the one found at run time.
    found = {node.output[1] for node in nodes if node.op_type == "DynamicQuantizeLinear"}
    names: set[str] = set()
    for node in nodes:
        if _SCALED_OP.match(node.op_type):
            names.update(node.input[1:])
        elif not found.isdisjoint(node.input):
            names.update(node.input)
    graphs = [model.graph, *(graph for node in nodes for graph in _subgraphs(node))]
    stored = [(tensor.name, tensor) for graph in graphs for tensor in graph.initializer]
    stored += [
        (node.output[0], node.attribute[0].t) for node in nodes if node.op_type == "Constant"
    ]
    for name, tensor in stored:
        if name in names and tensor.data_type in (TensorProto.FLOAT, *_HALVES):
            yield tensor


def is_random(node: NodeProto) -> bool:
    may_train = node.op_type == "Dropout" and any(node.input[2:])
    return may_train or _RANDOM_OP.match(node.op_type) is not None


def draws(model: ModelProto) -> bool:
    return any(map(is_random, _all_nodes(model)))


def computes_in_half(model: ModelProto) -> bool:
    types = {value.type.tensor_type.elem_type for value in model.graph.input}
    types |= {tensor.data_type for tensor in model.graph.initializer}
    for node in _all_nodes(model):
        if node.op_type == "Cast":
            types.add(helper.get_node_attr_value(node, "to"))
    return not types.isdisjoint(_HALVES)


def reads(node: NodeProto) -> set[str]:
    """Its inputs, and what its subgraphs take from outside. Their own names may be in use there."""
    names = set(node.input)
    for graph in _subgraphs(node):
        used = {value.name for value in graph.output}.union(*map(reads, graph.node))
        own = {value.name for value in (*graph.input, *graph.initializer)}
        own.update(tensor.values.name for tensor in graph.sparse_initializer)
        own.update(name for inner in graph.node for name in inner.output)
        names |= used - own
    return names - {""}


def nodes_between(
    graph: GraphProto, inputs: Collection[str], outputs: Iterable[str]
) -> list[NodeProto]:
    """The nodes that compute `outputs` from `inputs`, each after those that it reads from."""
    nodes = list(graph.node)
    producer = {
        name: index
        for index, node in enumerate(nodes)
        for name in node.output
        if name not in inputs
    }
    sources: dict[int, list[int]] = {}
    pending = [producer[name] for name in outputs if name in producer]
    while pending:
        index = pending.pop()
        if index not in sources:
            sources[index] = sorted(
                producer[name] for name in reads(nodes[index]) if name in producer
            )
            pending += sources[index]
    in_file_order = all(source < index for index in sources for source in sources[index])
    order = sorted(sources) if in_file_order else graphlib.TopologicalSorter(sources).static_order()
    return [nodes[index] for index in order]


def cut(model: ModelProto, inputs: Sequence[Tensor], outputs: Sequence[str]) -> ModelProto:
    """The part of the model that has this interface, with no size declared."""
    fed = {tensor.name for tensor in inputs}
    nodes = nodes_between(model.graph, fed, outputs)
    needed = set(outputs).union(*map(reads, nodes)) - fed
    graph = helper.make_graph(
        nodes,
        "cut",
        [_declare(tensor) for tensor in inputs],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [tensor for tensor in model.graph.initializer if tensor.name in needed],
        sparse_initializer=[t for t in model.graph.sparse_initializer if t.values.name in needed],
    )
    for node in graph.node:  # The cut may lie at only some of a node's outputs.
        node.output[:] = [f"{name}::unused" if name in fed else name for name in node.output]
    return helper.make_model(
        graph,
        # Before version 4, a weight had to be an input too.
        ir_version=max(model.ir_version, onnx.IR_VERSION_2019_1_22),
        opset_imports=model.opset_import,
        functions=model.functions,
    )


def fix_inputs(model: ModelProto, kept: Collection[str], assignments: Iterable[str]) -> None:
    """Computes the inputs that --value has taken away. Those that it left unused become zeros."""
    graph = model.graph
    values = {
        name.strip(): text.strip() for name, _, text in (a.rpartition("=") for a in assignments)
    }
    sources = {
        dim.dim_param: (value.name, axis)
        for value in reversed(graph.input)
        if value.name in kept
        for axis, dim in enumerate(value.type.tensor_type.shape.dim)
    }
    stored = {tensor.name for tensor in graph.initializer}

    def add(op: str, *inputs: str, **attributes: Any) -> str:
        name = f"::fixed{len(graph.node)}"
        graph.node.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def constant(numbers: object, dtype: DTypeLike = np.int64) -> str:
        return add("Constant", value=onnx.numpy_helper.from_array(np.array(numbers).astype(dtype)))

    def size_of(dim: onnx.TensorShapeProto.Dimension) -> str:
        if not dim.dim_param or dim.dim_param not in sources:
            return constant([dim.dim_value or 1])
        source, axis = sources[dim.dim_param]
        return add("Gather", add("Shape", source), constant([axis]))

    for value in graph.input:
        if value.name not in kept and value.name not in stored:
            declared, text = value.type.tensor_type, values.get(value.name, "0")
            number = float({"true": "1", "false": "0"}.get(text.lower(), text))
            element = constant(number, helper.tensor_dtype_to_np_dtype(declared.elem_type))
            shape = add("Concat", constant([]), *map(size_of, declared.shape.dim), axis=0)
            graph.node.append(helper.make_node("Expand", [element, shape], [value.name]))


def stop_evictions(model: ModelProto) -> list[tuple[str, str]]:
    """Lets each windowed cache grow, which changes no logit. Gives its input and its output."""
    caches: list[tuple[str, str]] = []
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "sliding_window_cache" and attribute.i:
                attribute.i = 0
                caches += zip(node.input[3:5], node.output[1:3], strict=False)
    return caches


def _declare(tensor: Tensor) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(numpy_type(tensor.dtype))
    return helper.make_tensor_value_info(tensor.name, element, [None] * len(tensor.shape))


def _subgraphs(node: NodeProto) -> list[GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _all_nodes(model: ModelProto) -> Iterator[NodeProto]:
    for nodes in (model.graph.node, *(function.node for function in model.functions)):
        yield from nested(nodes)
