#include "passes/types/unsigned.h"

#include "ir/analysis/value_range.h"
#include "ir/build/expr.h"

#include <algorithm>

namespace circlet::passes {
namespace {

/// Flips the top bit, which maps the order of u64 onto that of i64, and back.
Expr flipped(const Expr& x) {
    return x + x.builder().least(DType::I64);
}

bool onlyOrders(const Op& op) {
    if (const auto* binary = op.as<BinaryOp>()) {
        return binary->kind == BinaryKind::Min || binary->kind == BinaryKind::Max;
    }
    if (const auto* reduction = op.as<ReduceOp>()) {
        return reduction->kind == ReduceKind::Min || reduction->kind == ReduceKind::Max;
    }
    if (const auto* comparison = op.as<CompareOp>()) {
        return comparison->kind == CompareKind::Less || comparison->kind == CompareKind::LessEqual;
    }
    return op.is<ArgReduceOp>() || op.is<TopKOp>();
}

std::optional<Exprs> castWithFloat(const CastOp& op, DType from, DType to, Builder& b) {
    const Expr x = b[op.input];
    if (isFloat(from)) {
        return Exprs{cast(x - cast(lessEqual(0x1p63, x), from) * 0x1p64, DType::I64)};
    }
    if (isFloat(to)) {
        const Expr real = cast(x, to);
        return Exprs{real + cast(less(x, 0), to) * 0x1p64};
    }
    return std::nullopt;
}

} // namespace

std::optional<Exprs> computeUnsigned(const Op& op, DType from, DType to, Builder& b) {
    if (const auto* conversion = op.as<CastOp>()) {
        return castWithFloat(*conversion, from, to, b);
    }
    if (const auto* unary = op.as<UnaryOp>(); unary && unary->kind != UnaryKind::Neg) {
        const Expr x = b[unary->input];
        return Exprs{unary->kind == UnaryKind::Abs ? x : cast(notEqual(x, 0), DType::I64)};
    }
    if (!onlyOrders(op)) {
        return std::nullopt;
    }
    Exprs results = b.addAll(op.withOperands([&](Value x) -> Value { return flipped(b[x]); }));
    if (to == DType::U64) {
        results.front() = flipped(results.front());
    }
    return results;
}

bool needsSignBit(const Node& node, const GraphView& graph) {
    using enum BinaryKind;
    const auto* binary = node.op.as<BinaryOp>();
    const auto* reduction = node.op.as<ReduceOp>();
    const bool depends = (binary && !onlyOrders(node.op) && binary->kind != Add &&
                          binary->kind != Sub && binary->kind != Mul) ||
                         (reduction && reduction->kind == ReduceKind::Mean);
    return depends && node.types.front().dtype == DType::U64 &&
           std::ranges::any_of(node.op.operands(),
                               [&](Value operand) { return valueRange(graph, operand).lo < 0; });
}

} // namespace circlet::passes
