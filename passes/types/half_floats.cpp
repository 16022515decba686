#include "passes/types/half_floats.h"

#include "ir/build/expr.h"

namespace circlet::passes {
namespace {

bool isHalf(DType dtype) {
    return dtype == DType::F16 || dtype == DType::BF16;
}

/// Whether a difference in the last place of an operand can be more than rounding in the result.
bool observes(const Node& node) {
    if (const auto* unary = node.op.as<UnaryOp>()) {
        using enum UnaryKind;
        return unary->kind == Floor || unary->kind == Ceil || unary->kind == Round ||
               unary->kind == Sign;
    }
    if (const auto* binary = node.op.as<BinaryOp>()) {
        return binary->kind == BinaryKind::FloorDiv || binary->kind == BinaryKind::FloorMod;
    }
    return node.op.is<CastOp>() || node.op.is<CompareOp>() || node.op.is<ArgReduceOp>() ||
           node.op.is<TopKOp>() || !node.op.regions().empty();
}

/// Veltkamp's splitting, which drops so many low bits and sends ties to even.
Expr withoutLowBits(const Expr& x, int bits) {
    const Expr scaled = x * ((1 << bits) + 1);
    return scaled - (scaled - x);
}

} // namespace

std::vector<bool> observedRoundings(const Graph& graph) {
    std::vector<bool> observed(graph.size());
    for (const Output& output : graph.outputs) {
        observed[output.value.node] = true;
    }
    for (NodeId id = graph.size(); id-- > 0;) {
        const Node& node = graph.node(id);
        const bool passesOn = node.op.traits().movedOperands > 0 || node.op.is<SelectOp>();
        if (observes(node) || (passesOn && observed[id])) {
            for (const Value operand : node.op.operands()) {
                observed[operand.node] = true;
            }
        }
        const auto* conversion = node.op.as<CastOp>();
        observed[id] = observed[id] && conversion && isHalf(conversion->dtype) &&
                       !holdsAllOf(conversion->dtype, graph.type(conversion->input).dtype);
    }
    return observed;
}

Expr roundedTo(const Expr& x, DType dtype) {
    const Expr magnitude = abs(x);
    const auto unlessOverflowing = [&](double from, const Expr& rounded) {
        return where(lessEqual(from, magnitude), x * kInfinity, rounded);
    };
    if (dtype == DType::BF16) {
        // Large values are scaled down, or the splitting itself would overflow.
        const Expr large = withoutLowBits(x * 0x1p-32, 16) * 0x1p32;
        return unlessOverflowing(0x1.ffp127,
                                 where(less(magnitude, 1), withoutLowBits(x, 16), large));
    }
    const Expr subnormal = round(x * 0x1p24) * 0x1p-24;
    return unlessOverflowing(65520,
                             where(less(magnitude, 0x1p-14), subnormal, withoutLowBits(x, 13)));
}

} // namespace circlet::passes
