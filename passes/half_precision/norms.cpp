// In f16 a square overflows from 256 on, and an epsilon such as BERT's 1e-12 is 0.
#include "ir/build/rebuild.h"
#include "ir/ops/movement.h"
#include "passes/half_precision/half_precision.h"
#include "passes/place/placement.h"
#include "passes/schedule/scheduler.h"
#include "passes/simplify/match.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace circlet::passes {
namespace {

constexpr double kLeastNormalF16 = 0x1p-14;

/// The norm of `terms` is `scale * sqrt(radicand)`.
struct Norm {
    Expr terms;
    Expr scale;
    Expr radicand;
};

/// Takes a sum or a mean of squares, to which an epsilon may be added or be a floor.
std::optional<Norm> asScaledNorm(const Expr& radicand) {
    const BinaryOp* sum = asBinary(radicand, BinaryKind::Add);
    const BinaryOp* guard = sum ? sum : asBinary(radicand, BinaryKind::Max);
    const double epsilon = guard ? radicand.operand(guard->rhs).uniformValue().value_or(-1) : 0;
    const Expr total = guard ? radicand.operand(guard->lhs) : radicand;
    const auto* reshaped = total.producer<ReshapeOp>();
    const auto* reduction =
        (reshaped ? total.operand(reshaped->input) : total).producer<ReduceOp>();
    if (!reduction || epsilon < 0 || total.shape() != radicand.shape() ||
        (reduction->kind != ReduceKind::Mean && reduction->kind != ReduceKind::Sum)) {
        return std::nullopt;
    }
    const BinaryOp* square = asBinary(total.operand(reduction->input), BinaryKind::Mul);
    if (!square || square->lhs != square->rhs) {
        return std::nullopt;
    }
    const Expr terms = total.operand(square->lhs);
    const double least = std::max(std::sqrt(epsilon), kLeastNormalF16);
    const Expr greatest = maximum(reduce(ReduceKind::Max, abs(terms), reduction->axes), least);
    const Expr scaled = terms / greatest;
    const Expr squares =
        reshape(reduce(reduction->kind, scaled * scaled, reduction->axes), total.shape());
    const Expr scale = reshape(greatest, total.shape());
    if (!guard) {
        return Norm{terms, scale, squares};
    }
    const Expr ratio = least / scale;
    return Norm{terms, scale,
                binary(guard->kind, squares, ratio * ratio * (epsilon / (least * least)))};
}

} // namespace

Graph scaleNorms(Graph graph, const PassContext& context) {
    if (!context.placement || context.placement->profile.floats != DType::F16) {
        return graph;
    }
    graph = transformRegions(std::move(graph),
                             [&](Graph region) { return scaleNorms(std::move(region), context); });
    // By their values in the new graph: the norms, which divide, and their inverses, which
    // multiply.
    std::map<std::pair<BinaryKind, Value>, Norm> norms;
    return rebuild(graph, [&](NodeId, const Op& op, Builder& b) -> Exprs {
        const auto* root = op.as<UnaryOp>();
        const bool isRoot =
            root && (root->kind == UnaryKind::Sqrt || root->kind == UnaryKind::Rsqrt);
        if (const auto norm = isRoot ? asScaledNorm(b[root->input]) : std::nullopt) {
            const bool isInverse = root->kind == UnaryKind::Rsqrt;
            const Expr result = isInverse ? rsqrt(norm->radicand) / norm->scale
                                          : sqrt(norm->radicand) * norm->scale;
            norms.emplace(std::pair(isInverse ? BinaryKind::Mul : BinaryKind::Div, Value(result)),
                          *norm);
            return {result};
        }
        // A tiny norm is itself beyond f16, so where it divides its terms the scale cancels.
        const auto* use = op.as<BinaryOp>();
        const auto found = use ? norms.find({use->kind, use->rhs}) : norms.end();
        if (found != norms.end() && b[use->lhs] == found->second.terms) {
            const auto& [terms, scale, radicand] = found->second;
            return {terms / scale / sqrt(radicand)};
        }
        return b.addAll(op);
    });
}

} // namespace circlet::passes
