#include "passes/simplify/divisions.h"

#include "checkers/cost.h"
#include "ir/build/rebuild.h"
#include "ir/ops/quantization.h"
#include "passes/simplify/match.h"

#include <algorithm>
#include <cmath>

namespace circlet::passes {
namespace {

/// A reciprocal that is computed at run time must serve this many elements to pay off.
constexpr double kLeastReuse = 8;

bool magnifiesRounding(const Node& node) {
    if (const auto* op = node.op.as<UnaryOp>()) {
        using enum UnaryKind;
        return std::ranges::count(std::array{Floor, Ceil, Round, Sign, Sin, Cos}, op->kind) > 0;
    }
    if (const auto* op = node.op.as<BinaryOp>()) {
        return op->kind == BinaryKind::FloorDiv || op->kind == BinaryKind::FloorMod;
    }
    const bool leavesFloats =
        node.op.traits().layout == Layout::Elementwise && !isFloat(node.types.front().dtype);
    return leavesFloats || node.op.is<QuantizeOp>() || !node.op.regions().empty();
}

/// Whether the op hands its operands' rounding on unchanged. Products and the like do not: they
/// round differently from the reference in any case.
bool passesRoundingOn(const Op& op) {
    return op.traits().layout == Layout::Elementwise || op.traits().layout == Layout::FollowsAxes ||
           op.traits().movedOperands > 0;
}

/// For each node, whether a later op could magnify a rounding error in it. A region's results are
/// taken to be such values, since their readers are not known here.
std::vector<bool> findExactValues(const Graph& graph, bool isRegion) {
    std::vector<bool> exact(graph.size());
    for (const Output& output : graph.outputs) {
        exact[output.value.node] = isRegion;
    }
    for (NodeId id = graph.size(); id-- > 0;) {
        const Node& node = graph.node(id);
        if (magnifiesRounding(node) || (exact[id] && passesRoundingOn(node.op))) {
            for (const Value operand : node.op.operands()) {
                exact[operand.node] = true;
            }
        }
    }
    return exact;
}

bool hasNormalReciprocal(double value) {
    return std::isnormal(static_cast<float>(1 / value));
}

std::optional<Expr> asProduct(const Expr& x, const Expr& divisor, bool exact,
                              const checkers::Target& target) {
    if (const auto number = divisor.uniformValue()) {
        const bool allowed = hasNormalReciprocal(*number) && (!exact || isPowerOfTwo(*number));
        return allowed ? std::optional(x * (1 / divisor)) : std::nullopt;
    }
    if (exact) {
        return std::nullopt;
    }
    const bool isReused = checkers::nominalElements(divisor.type()) * kLeastReuse <=
                          checkers::nominalElements(x.type());
    if (const auto* root = asUnary(divisor, UnaryKind::Sqrt);
        root && (isReused || x.uniformValue() == 1)) {
        return x * rsqrt(divisor.operand(root->input));
    }
    if (const Constant* constant = divisor.constant(); constant && isReused) {
        return std::ranges::all_of(constant->reals(), hasNormalReciprocal)
                   ? std::optional(x * (1 / divisor))
                   : std::nullopt;
    }
    if (!isReused) {
        return std::nullopt;
    }
    // Unlike a DIV, a POW needs only a broadcast where it must give infinity for 0.
    const Expr reciprocal = binary(BinaryKind::Pow, divisor, -1);
    const auto cost = [&](const Expr& y) {
        return checkers::costOf(y.graph().node(y.definition().node), y.graph(), target)
            .value_or(kInfinity);
    };
    const Expr product = x * reciprocal;
    return cost(reciprocal) + cost(product) < cost(x / divisor) ? std::optional(product)
                                                                : std::nullopt;
}

bool isFloatDivision(const Node& node) {
    const auto* op = node.op.as<BinaryOp>();
    return op && op->is(BinaryKind::Div) && node.types.front().dtype == DType::F32;
}

Graph relax(Graph graph, const Rule& rule, const PassContext& context, bool isRegion) {
    graph = rewriteRegions(std::move(graph), context, [&](Graph region) {
        return relax(std::move(region), rule, context, true);
    });
    if (!context.allows(rule) || std::ranges::none_of(graph.nodes, isFloatDivision)) {
        return graph;
    }
    const std::vector<bool> exact = findExactValues(graph, isRegion);
    return rebuild(graph, [&](NodeId id, const Op& op, Builder& b) {
        if (isFloatDivision(graph.node(id)) && !context.isOverLimit(rule)) {
            const BinaryOp& division = *op.as<BinaryOp>();
            if (const auto product =
                    asProduct(b[division.lhs], b[division.rhs], exact[id], context.target)) {
                context.countFiring(rule, graph.node(id).origin);
                return Exprs{*product};
            }
        }
        return b.addAll(op);
    });
}

} // namespace

Rules divisionRules() {
    return {{"multiply-by-reciprocal", Rounds, {}}};
}

Graph relaxDivisions(Graph graph, const PassContext& context) {
    return relax(std::move(graph), divisionRules().front(), context, false);
}

} // namespace circlet::passes
