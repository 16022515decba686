// Gives inputs and outputs their quantised types, so that the file tells their scales.
#include "checkers/select.h"
#include "ir/build/rebuild.h"
#include "ir/ops/quantization.h"
#include "ir/ops/structure.h"
#include "passes/quantize/quantize.h"

#include <algorithm>

namespace circlet::passes {
namespace {

/// That of a Quantize or a Dequantize.
std::optional<QuantizedType> typeOfConversion(const Node& node, const GraphView& graph) {
    const OperandList operands = node.op.operands();
    return graph.type(operands[0]).shape == node.types.front().shape
               ? QuantizedType::of(graph, operands[1], operands[2])
               : std::nullopt;
}

/// Whether the target can take such a tensor, and convert it from and to floats.
bool suitsInterface(const QuantizedType& type, const Shape& shape, const checkers::Target& target) {
    Editor editor;
    Builder b(editor);
    const Expr fed = b.add(InputOp{.type = {type.dtype, shape, type.quantization()}});
    const Expr reals = cast(fed, DType::F32);
    const Expr given = b.add(CastOp{reals, type.dtype, type.quantization()});
    const auto isAccepted = [&](const Expr& x) {
        return !checkers::select(editor.node(x.definition().node), editor, target).rejection;
    };
    return target.schemeFor(type.dtype) && !fed.type().isEmpty() && isAccepted(reals) &&
           isAccepted(given);
}

/// The one type that all conversions of an input have. An integer input may have no other reader.
std::optional<QuantizedType> typeOfInput(NodeId input, const Graph& graph) {
    const bool isReal = isFloat(graph.node(input).types.front().dtype);
    std::vector<bool> holds(graph.size()); // Whether the node's elements are the input's.
    holds[input] = true;
    const auto isHeld = [&](Value value) { return holds[value.node]; };
    std::optional<QuantizedType> shared;
    for (NodeId id = input + 1; id < graph.size(); ++id) {
        const Node& node = graph.node(id);
        if (std::ranges::none_of(node.op.operands(), isHeld)) {
            continue;
        }
        if (picksElements(node.op) && std::ranges::any_of(dataOperandsOf(node.op), isHeld)) {
            holds[id] = true;
        } else if (isReal ? node.op.is<QuantizeOp>() : node.op.is<DequantizeOp>()) {
            const auto type = typeOfConversion(node, graph);
            if (!type || (shared && shared != type)) {
                return std::nullopt;
            }
            shared = type;
        } else if (!isReal) {
            return std::nullopt;
        }
    }
    const bool isGiven = std::ranges::any_of(graph.outputs, isHeld, &Output::value);
    return isGiven ? std::nullopt : shared;
}

/// The one type that all elements of `x` come from: by a Dequantize if they are floats, otherwise
/// by a Quantize or an integer kernel.
std::optional<QuantizedType> sourceTypeOf(const Expr& x, int depth = kMaxDepth) {
    if (x.producer<QuantizeOp>() || x.producer<DequantizeOp>()) {
        return typeOfConversion(x.graph().node(x.definition().node), x.graph());
    }
    if (const auto* op = x.producer<ReinterpretOp>()) {
        return op->quantization ? std::nullopt
                                : std::optional(QuantizedType::of(x.operand(op->input)));
    }
    if (depth == 0 || !picksElements(x.op())) {
        return std::nullopt;
    }
    std::optional<QuantizedType> shared;
    for (const Value data : dataOperandsOf(x.op())) {
        const auto type = sourceTypeOf(x.operand(data), depth - 1);
        if (!type || (shared && shared != type)) {
            return std::nullopt;
        }
        shared = type;
    }
    return shared;
}

template <class Conversion>
Expr convert(const Expr& x, const QuantizedType& type) {
    Builder& b = x.builder();
    return b.add(
        Conversion{x, b.scalar(DType::F32, type.scale), b.size(type.dtype, type.zeroPoint)});
}

/// ONE's tools run a quantised file in floats, and then take a tensor with a scale for one of
/// reals.
bool keepsPlainInterface(const PassContext& context) {
    return context.target.calibrates && !context.options.fullInteger;
}

} // namespace

// The conversions that this adds meet the model's own, and the kernel search cancels both.
Graph quantizeInterface(Graph graph, const PassContext& context) {
    if (keepsPlainInterface(context)) {
        return graph;
    }
    const auto translateNode = [&](NodeId id, const Op& op, Builder& b) {
        const auto* input = op.as<InputOp>();
        const bool isReal = input && isFloat(input->type.dtype);
        const auto type =
            input && !input->type.quantization && (!isReal || context.options.fullInteger)
                ? typeOfInput(id, graph)
                : std::nullopt;
        if (!type || !suitsInterface(*type, input->type.shape, context.target)) {
            return b.addAll(op);
        }
        const Expr fed =
            b.add(InputOp{input->name, {type->dtype, input->type.shape, type->quantization()}});
        const Expr integers = b.add(ReinterpretOp{.input = fed});
        return Exprs{isReal ? convert<DequantizeOp>(integers, *type) : integers};
    };
    return rebuild(graph, translateNode, [&](const Output&, const Expr& value) {
        const auto type = context.options.fullInteger && isFloat(value.dtype())
                              ? sourceTypeOf(value)
                              : std::nullopt;
        return type && suitsInterface(*type, value.shape(), context.target)
                   ? convert<QuantizeOp>(value, *type)
                   : value;
    });
}

Graph labelIntegerOutputs(Graph graph, const PassContext& context) {
    if (keepsPlainInterface(context)) {
        return graph;
    }
    const auto keep = [](NodeId, const Op& op, Builder& b) { return b.addAll(op); };
    return rebuild(graph, keep, [&](const Output&, const Expr& value) {
        const auto type = isInteger(value.dtype()) ? sourceTypeOf(value) : std::nullopt;
        return type && suitsInterface(*type, value.shape(), context.target)
                   ? value.builder().add(ReinterpretOp{value, type->quantization()})
                   : value;
    });
}

} // namespace circlet::passes
