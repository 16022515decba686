#include "passes/calibration/activations.h"

#include "ir/constant/content_digest.h"
#include "ir/ops/ops.h"
#include "ir/support/parallel.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet::passes {
namespace {

using Trait = QuantizationTrait;

/// From here on, each function is within half a step of 8 bits of its asymptote.
constexpr double kSigmoidLimit = 7;
constexpr double kTanhLimit = 3.5;
constexpr double kGeluLimit = 4;
constexpr double kHardSwishLimit = 3;

bool isUnary(const Op& op, UnaryKind kind) {
    return op.is<UnaryOp>() && op.as<UnaryOp>()->kind == kind;
}

} // namespace

Activations::Activations(const Graph& graph) : graph_(graph), tensors_(graph.size()) {
    std::map<std::string, int> counts;
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph.node(id);
        for (const Value operand : node.op.operands()) {
            std::vector<NodeId>& readers = tensors_[operand.node][operand.index].readers;
            if (readers.empty() || readers.back() != id) {
                readers.push_back(id);
            }
        }
        const int position = node.origin && !node.op.is<InputOp>() ? node.origin->position : 0;
        const std::string stem = fmt::format("{}.{}", position, node.op.traits().name);
        for (Value result{id, 0}; result.index < node.types.size(); ++result.index) {
            const bool hasKey = contains(result) && !rearranges(id);
            tensors_[id].push_back({hasKey ? fmt::format("{}.{}", stem, counts[stem]++) : ""});
        }
    }
    for (const Output& output : graph.outputs) {
        tensors_[output.value.node][output.value.index].isOutput = true;
    }
}

bool Activations::contains(Value value) const {
    return value.index < graph_.node(value.node).types.size() &&
           graph_.type(value).dtype == DType::F32 && !graph_.constant(value);
}

std::optional<NodeId> Activations::soleReaderOf(Value value) const {
    const Tensor& tensor = at(value);
    return tensor.readers.size() == 1 && !tensor.isOutput ? std::optional(tensor.readers.front())
                                                          : std::nullopt;
}

bool Activations::rearranges(NodeId id) const {
    const Op& op = graph_.node(id).op;
    if (const auto* pad = op.as<PadOp>()) {
        // Every range holds 0, and the least quantised value stands in for -inf.
        const auto fill = graph_.uniformValue(pad->fill);
        return contains(pad->input) && fill &&
               (*fill == 0 || *fill <= std::numeric_limits<float>::lowest());
    }
    return (op.is<ReshapeOp>() || op.is<TransposeOp>()) && contains(op.operands().front());
}

bool Activations::isProduct(NodeId id) const {
    const Op& op = graph_.node(id).op;
    return op.quantizationTrait().kind == Trait::Accumulates || op.is<MatMulOp>();
}

bool Activations::isChannelwiseAffine(NodeId id) const {
    const auto* conv = graph_.node(id).op.as<ConvOp>();
    return conv && conv->depthwise && weightsOf(id) && conv->strides == Ints{1, 1} &&
           graph_.type(conv->weight).elementCount() == conv->groups &&
           graph_.type(conv->input).shape == graph_.type({id, 0}).shape &&
           conv->padBefore == Dims{0, 0};
}

bool Activations::widensBytes(NodeId id) const {
    const auto* op = graph_.node(id).op.as<CastOp>();
    const DType from = op ? graph_.type(op->input).dtype : DType::F32;
    return contains({id, 0}) && (from == DType::U8 || from == DType::I8);
}

std::optional<Value> Activations::weightsOf(NodeId id) const {
    const Node& node = graph_.node(id);
    const OperandList operands = node.op.operands();
    const auto isStored = [&](Value value) {
        return graph_.constant(value) && !graph_.type(value).isEmpty();
    };
    if (!contains({id, 0})) {
        return std::nullopt;
    }
    if (const auto* lookup = node.op.as<GatherOp>()) {
        const bool isTable = node.origin && node.origin->learned && lookup->axis == 0 &&
                             isStored(lookup->input) && graph_.type(lookup->input).rank() == 2;
        return isTable ? std::optional(lookup->input) : std::nullopt;
    }
    const bool isLayer = node.op.quantizationTrait().kind == Trait::Accumulates &&
                         contains(operands[0]) &&
                         std::all_of(operands.begin() + 1, operands.end(), isStored);
    return isLayer ? std::optional(operands[1]) : std::nullopt;
}

std::string Activations::weightsKeyOf(NodeId id) const {
    const auto weights = weightsOf(id);
    if (!weights) {
        return "";
    }
    const auto claim = [&](NodeId reader) {
        return std::pair(weightsOf(reader) == weights, isProduct(reader));
    };
    return keyOf({*std::ranges::max_element(readersOf(*weights), {}, claim), 0});
}

bool Activations::fusesWithReader(NodeId id) const {
    const Trait::Kind kind = graph_.node(id).op.quantizationTrait().kind;
    const auto reader = contains({id, 0}) ? soleReaderOf({id, 0}) : std::nullopt;
    return (kind == Trait::Accumulates || kind == Trait::FreeScale) && reader &&
           graph_.node(*reader).op.quantizationTrait().kind == Trait::Saturates;
}

bool Activations::isSwishGate(NodeId id) const {
    const Op& op = graph_.node(id).op;
    const auto reader = isUnary(op, UnaryKind::Sigmoid) ? soleReaderOf({id, 0}) : std::nullopt;
    const auto* product = reader ? graph_.node(*reader).op.as<BinaryOp>() : nullptr;
    return product && product->is(BinaryKind::Mul) &&
           (product->lhs == op.operands().front() || product->rhs == op.operands().front());
}

RealRange Activations::limitsFor(NodeId reader) const {
    const Op& op = graph_.node(reader).op;
    const auto isGate = [&](Value operand) { return isSwishGate(operand.node); };
    if (op.is<BinaryOp>() && std::ranges::any_of(op.operands(), isGate)) {
        return {-kSigmoidLimit, kInfinity};
    }
    if (isUnary(op, UnaryKind::Sigmoid)) {
        return {-kSigmoidLimit, kSigmoidLimit};
    }
    if (isUnary(op, UnaryKind::Tanh)) {
        return {-kTanhLimit, kTanhLimit};
    }
    if (isUnary(op, UnaryKind::Gelu) || isUnary(op, UnaryKind::GeluTanh)) {
        return {-kGeluLimit, kInfinity};
    }
    return isUnary(op, UnaryKind::HardSwish) ? RealRange{-kHardSwishLimit, kInfinity} : kAllReals;
}

RealRange Activations::limitsOf(Value value) const {
    RealRange limits = isOutput(value) ? kAllReals : RealRange{};
    for (const NodeId reader : readersOf(value)) {
        const RealRange needed = limitsFor(reader);
        limits = {std::min(limits.lo, needed.lo), std::max(limits.hi, needed.hi)};
    }
    return limits;
}

Digest fingerprintOf(const Activations& activations) {
    const Graph& graph = activations.graph();
    std::vector<Digest> parts(graph.size());
    parallelFor(graph.size(), 1, [&](std::size_t index) {
        const Value result{static_cast<NodeId>(index), 0};
        if (!activations.contains(result) || activations.keyOf(result).empty()) {
            return;
        }
        parts[index].add(activations.keyOf(result));
        for (const Value operand : graph.node(result.node).op.operands()) {
            if (const Constant* constant = graph.constant(operand)) {
                parts[index].add(contentDigest(*constant));
            }
        }
    });
    std::erase(parts, Digest());
    std::ranges::sort(parts);
    return Digest().addBytes(std::as_bytes(std::span(parts)));
}

std::map<std::string, Digest> matricesOf(const Activations& activations) {
    const Graph& graph = activations.graph();
    std::map<std::string, Digest> matrices;
    for (NodeId id = 0; id < graph.size(); ++id) {
        const auto weights = activations.weightsOf(id);
        if (weights && graph.node(id).op.is<DenseOp>()) {
            matrices[activations.weightsKeyOf(id)] = contentDigest(*graph.constant(*weights));
        }
    }
    return matrices;
}

} // namespace circlet::passes
