#include "checkers/select.h"
#include "ir/build/rebuild.h"
#include "ir/ops/ops.h"
#include "ir/support/error.h"
#include "passes/calibration/calibration.h"
#include "passes/calibration/channel_groups.h"

#include <algorithm>
#include <cmath>

namespace circlet::passes {
namespace {

/// For each node, the factors that its result is divided by, or null.
std::vector<const Constant*> factorsByNode(const Activations& activations,
                                           const Calibration& calibration) {
    const Graph& graph = activations.graph();
    std::vector<const Constant*> factors(graph.size());
    for (const ChannelGroup& group : findChannelGroups(activations)) {
        const Value first{group.tensors.front(), 0};
        const auto found = calibration.factors.find(activations.keyOf(first));
        if (found == calibration.factors.end()) {
            continue;
        }
        const auto& [key, vector] = *found;
        if (toDims(vector.shape()) != Shape{graph.type(first).shape.back()} ||
            !std::ranges::all_of(vector.reals(),
                                 [](double each) { return each > 0 && std::isfinite(each); })) {
            fail(Reason::BadCalibration, "the factors of '{}' do not suit its channels", key);
        }
        for (const NodeId id : group.tensors) {
            factors[id] = &vector;
        }
    }
    return factors;
}

/// The factors of a layer's input channels, shaped to broadcast against its weight.
Expr alongInputs(const Expr& factors, const Expr& weight, int outputAxis) {
    const Dim& inputs = factors.dim(0);
    const Dim& outputs = weight.dim(outputAxis);
    const bool isDepthwise = outputAxis != 0;
    const Dim perGroup = isDepthwise ? Dim(1) : weight.dim(-1);
    const Dim groups = floorDiv(inputs, perGroup);
    if (groups == 1) {
        return withRank(factors, weight.rank());
    }
    const Expr byOutput = broadcastTo(reshape(factors, {groups, 1, perGroup}),
                                      {groups, floorDiv(outputs, groups), perGroup});
    const Shape shape = withElement(Shape(weight.rank(), 1), weight.rank() - 1, perGroup);
    return reshape(byOutput, withElement(shape, normalizeAxis(outputAxis, weight.rank()), outputs));
}

Expr rescaledLayer(Op op, const Constant* ofInput, const Constant* ofResult, Builder& b) {
    const int outputAxis = op.quantizationTrait().channelAxis;
    op.editFields([&](std::string_view name, FieldRef field) {
        if ((name != "weight" && name != "bias") || !*std::get<Value*>(field)) {
            return;
        }
        Value& value = *std::get<Value*>(field);
        Expr x = b[value];
        if (ofInput && name == "weight") {
            x = x * alongInputs(b.constant(*ofInput), x, outputAxis);
        }
        value = ofResult ? x / alongAxis(b.constant(*ofResult), outputAxis, x.rank()) : x;
    });
    return b.add(op);
}

/// `x * factors * slope + offset`
Expr gateArgument(const Expr& x, const Constant* factors, double slope, double offset) {
    Builder& b = x.builder();
    if (x.rank() != 4 || !x.dim(-1).isStatic()) {
        return (x * slope) + offset;
    }
    const Expr ones = filled(b, DType::F32, {x.dim(-1)}, 1);
    return channelwiseAffine(x, (factors ? b.constant(*factors) : ones) * slope, ones * offset);
}

/// `x`, which is divided by `from`, as if it were divided by `to`. Null stands for ones.
Expr rescaled(const Expr& x, const Constant* from, const Constant* to) {
    if (from == to) {
        return x;
    }
    Builder& b = x.builder();
    const Expr ones = filled(b, DType::F32, {x.dim(-1)}, 1);
    const Expr ratios = (from ? b.constant(*from) : ones) / (to ? b.constant(*to) : ones);
    return channelwiseAffine(x, ratios, ones * 0);
}

bool hasHardSwishKernel(const checkers::Target& target, DType dtype) {
    Editor editor;
    Builder b(editor);
    const Quantization usual{.scales = {0x1p-4F}, .zeroPoints = {0}};
    const Expr x = b.add(InputOp{.type = {dtype, {1, 2, 2, 2}, usual}});
    const Expr y = b.add(UnaryOp{UnaryKind::HardSwish, x, usual});
    return !checkers::select(editor.node(y.definition().node), editor, target).rejection;
}

} // namespace

Graph equalizeChannels(Graph graph, const PassContext& context) {
    const Calibration* calibration = context.options.calibration.get();
    if (!calibration || calibration->activations == DType::F32 || context.diagnostics.blocked()) {
        return graph;
    }
    const Activations activations(graph);
    const std::vector<const Constant*> factors = factorsByNode(activations, *calibration);
    const bool keepsHardSwish = hasHardSwishKernel(context.target, calibration->activations);
    return rebuild(graph, [&](NodeId id, const Op& op, Builder& b) -> Exprs {
        const OperandList operands = graph.node(id).op.operands();
        const Constant* ofInput = operands.empty() ? nullptr : factors[operands.front().node];
        if (activations.isProduct(id) && (ofInput || factors[id])) {
            return {rescaledLayer(op, ofInput, factors[id], b)};
        }
        if (const auto* sum = op.as<BinaryOp>(); sum && sum->is(BinaryKind::Add)) {
            const Expr first = rescaled(b[sum->lhs], ofInput, factors[id]);
            return {first + rescaled(b[sum->rhs], factors[operands[1].node], factors[id])};
        }
        const auto* function = op.as<UnaryOp>();
        if (function && function->kind == UnaryKind::HardSwish && (ofInput || !keepsHardSwish)) {
            const Expr x = b[function->input];
            return {x * clamp(gateArgument(x, ofInput, 1.0 / 6, 0.5), 0, 1)};
        }
        if (ofInput && activations.isSwishGate(id)) {
            return {sigmoid(gateArgument(b[op.operands().front()], ofInput, 1, 0))};
        }
        return b.addAll(op);
    });
}

} // namespace circlet::passes
