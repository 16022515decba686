#include "passes/non_finite/repair.h"

#include "ir/build/expr.h"
#include "ir/build/rebuild.h"
#include "ir/ops/network.h"
#include "ir/support/error.h"
#include "passes/legalize/legalize.h"
#include "passes/non_finite/needs.h"

#include <algorithm>
#include <memory>

namespace circlet::passes {
namespace {

using checkers::FloatDefect;
using checkers::Target;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kLargest = std::numeric_limits<float>::max();
/// Adding a number below this to the largest float, or to half of it, changes neither.
constexpr float kAbsorbed = 0x1p100F;
/// No runtime takes more axes.
constexpr int kMaxRank = 8;

bool hasDefect(const Expr& x, const Target& target, FloatDefect defect) {
    return checkers::hasDefect(x.graph().node(x.definition().node), x.graph(), target, defect);
}

/// The same op on more axes, which make the runtime pick another kernel.
Expr onMoreAxes(UnaryKind kind, const Expr& x, const Target& target, FloatDefect defect) {
    // With all elements on one axis, the reshape needs no sizes from the run.
    const Expr flat = reshape(x, {x.type().elementCount()});
    for (int rank = 1; rank <= kMaxRank; ++rank) {
        const Expr result = unary(kind, withRank(flat, rank));
        if (!hasDefect(result, target, defect)) {
            return reshape(result, x.shape());
        }
    }
    fail(Reason::InternalError, "{} has no kernel without the defect", target.name);
}

/// `x * factor` for a positive factor, by kernels that do not saturate.
Expr scaledToInfinity(const Expr& x, double factor, const Target& target) {
    const Expr product = x * factor;
    if (!hasDefect(product, target, FloatDefect::Saturates)) {
        return product;
    }
    // A leaky ReLU scales the negative elements, so two do it all.
    const auto scaledAndNegated = [&](const Expr& y) {
        return -binary(BinaryKind::PRelu, y, factor);
    };
    return scaledAndNegated(scaledAndNegated(x));
}

/// A mask that gives the right softmax even if adding it saturates: a row that must give NaN
/// holds NaN, and the least floats stay above minus infinity.
Expr maskForSaturatingSum(const Expr& mask, const FloatRange& range) {
    const Expr hidden = equal(mask, -kInfinity);
    const Expr hiddenValue = where(reduce(ReduceKind::All, hidden, {-1}),
                                   mask.builder().scalar(mask.dtype(), kNaN), -kInfinity);
    const Expr raised = where(less(mask, -kLargest / 2), -kLargest / 2, mask);
    const Expr shown = range.hi == kInfinity ? where(equal(mask, kInfinity), kNaN, raised) : raised;
    return where(hidden, hiddenValue, shown);
}

/// Whether any of the elements that a reduction or a pool combines is flagged.
Expr anyCombined(const Op& op, const Expr& flags) {
    if (const auto* reduction = op.as<ReduceOp>()) {
        return reduce(ReduceKind::Any, flags, reduction->axes);
    }
    PoolOp pool = *op.as<PoolOp>();
    pool.kind = PoolKind::Max;
    pool.input = cast(flags, DType::F32);
    return less(0, flags.builder().add(std::move(pool)));
}

/// Where the result of a reduction or a pool is NaN.
Expr combinesToNaN(const Op& op, const Expr& x) {
    const auto* pool = op.as<PoolOp>();
    if (!pool || pool->kind == PoolKind::Max) {
        return anyCombined(op, notEqual(x, x));
    }
    // Infinities of both signs sum to NaN. NaN itself fails both comparisons.
    const Expr rises = anyCombined(op, logicalNot(less(x, kInfinity)));
    return logicalAnd(rises, anyCombined(op, logicalNot(less(-kInfinity, x))));
}

/// By node, whether nothing but a softmax reads it.
std::vector<bool> findSoftmaxInputs(const Graph& graph) {
    std::vector<bool> feedsOnlySoftmax(graph.size(), true);
    for (const Node& node : graph.nodes) {
        if (const auto* softmax = node.op.as<SoftmaxOp>(); !softmax || softmax->log) {
            for (const Value operand : node.op.operands()) {
                feedsOnlySoftmax[operand.node] = false;
            }
        }
    }
    for (const Output& output : graph.outputs) {
        feedsOnlySoftmax[output.value.node] = false;
    }
    return feedsOnlySoftmax;
}

/// Repairs one graph and its regions.
class Repairer {
public:
    Repairer(const Graph& graph, const GraphNeeds& needs, const Target& target)
        : graph_(graph), needs_(needs), target_(target),
          feedsOnlySoftmax_(findSoftmaxInputs(graph)) {}

    bool hasWork() const {
        for (NodeId id = 0; id < graph_.size(); ++id) {
            if (kernelDefect(id) || losesInfinity(id) || losesNaN(id) || hasWorkInRegions(id)) {
                return true;
            }
        }
        return false;
    }

    Graph run() const {
        return rebuild(graph_, [&](NodeId id, const Op& op, Builder& b) {
            return needs_.regions.contains(id) ? b.addAll(withRepairedRegions(id, op))
                                               : repaired(id, op, b);
        });
    }

private:
    bool has(NodeId id, FloatDefect defect) const {
        return checkers::hasDefect(graph_.node(id), graph_, target_, defect);
    }

    /// What a node's first result must keep. An op with no result needs nothing.
    Need needOf(NodeId id) const {
        return graph_.node(id).types.empty() ? Need{} : needs_.of({id});
    }

    const FloatRange& operandRange(NodeId id, std::size_t position) const {
        return needs_.of(graph_.node(id).op.operands()[position]).range;
    }

    /// A defect that only another kernel cures.
    std::optional<FloatDefect> kernelDefect(NodeId id) const {
        const auto* function = graph_.node(id).op.as<UnaryOp>();
        if (!function) {
            return std::nullopt;
        }
        const bool meetsExtremes =
            needOf(id).infinity || needOf(id).nan || needs_.of(function->input).hugeMask;
        if (meetsExtremes && has(id, FloatDefect::ShortRange)) {
            return FloatDefect::ShortRange;
        }
        return has(id, FloatDefect::CoarseAngles) ? std::optional(FloatDefect::CoarseAngles)
                                                  : std::nullopt;
    }

    bool losesInfinity(NodeId id) const {
        return needOf(id).infinity && has(id, FloatDefect::Saturates);
    }

    bool losesNaN(NodeId id) const {
        return needOf(id).nan &&
               (has(id, FloatDefect::DropsNaN) ||
                (has(id, FloatDefect::DropsFirstNaN) && operandRange(id, 0).mayBeNaN));
    }

    bool hasWorkInRegions(NodeId id) const {
        const std::vector<Region> regions = graph_.node(id).op.regions();
        return std::ranges::any_of(range(0, std::ssize(regions)), [&](std::int64_t index) {
            return Repairer(*regions[index], needs_.regions.at(id)[index], target_).hasWork();
        });
    }

    Op withRepairedRegions(NodeId id, const Op& op) const {
        auto needs = needs_.regions.at(id).begin();
        return op.withRegions([&](const Region& region) {
            return std::make_shared<const Graph>(Repairer(*region, *needs++, target_).run());
        });
    }

    Exprs repaired(NodeId id, const Op& op, Builder& b) const {
        if (const auto defect = kernelDefect(id)) {
            const UnaryOp& function = *op.as<UnaryOp>();
            return {onMoreAxes(function.kind, b[function.input], target_, *defect)};
        }
        const Exprs results = losesInfinity(id) ? Exprs{withInfinity(id, op, b)} : b.addAll(op);
        return losesNaN(id) ? Exprs{withNaN(id, op, results.front())} : results;
    }

    Expr withInfinity(NodeId id, const Op& op, Builder& b) const {
        const auto* arithmetic = op.as<BinaryOp>();
        if (arithmetic && arithmetic->kind == BinaryKind::Pow) {
            return b.add(op.withOperands([&](Value operand) -> Value {
                return broadcastTo(b[operand], graph_.node(id).types.front().shape);
            }));
        }
        if (const auto sum = arithmetic ? maskedScores(id, *arithmetic, b) : std::nullopt) {
            return *sum;
        }
        const Expr doubled = scaledToInfinity(halfOf(id, op, b), 2, target_);
        if (!has(id, FloatDefect::Flushes)) {
            return doubled;
        }
        // Halving would lose the least normal float, which models add to keep clear of zero.
        const Expr direct = b.add(op);
        return where(equal(abs(direct), kLargest), doubled, direct);
    }

    /// Attention's mask is smaller than its scores and shared by its layers, so it takes the work.
    std::optional<Expr> maskedScores(NodeId id, const BinaryOp& op, Builder& b) const {
        if (!op.is(BinaryKind::Add) || !feedsOnlySoftmax_[id]) {
            return std::nullopt;
        }
        const Exprs operands = b[Values{op.lhs, op.rhs}];
        for (const std::size_t mask : {1, 0}) {
            if (operandRange(id, 1 - mask).magnitude() < kAbsorbed && operands[mask].rank() > 0) {
                return operands[1 - mask] +
                       maskForSaturatingSum(operands[mask], operandRange(id, mask));
            }
        }
        return std::nullopt;
    }

    /// Half of the op's result. Where that saturates, doubling it overflows to infinity, while a
    /// result that really is the largest float comes back as it was.
    Expr halfOf(NodeId id, const Op& op, Builder& b) const {
        const auto* arithmetic = op.as<BinaryOp>();
        const auto scalesWith = [&](std::size_t position) {
            if (arithmetic && arithmetic->kind == BinaryKind::Mul) {
                return position == 1;
            }
            return !arithmetic || arithmetic->kind != BinaryKind::Div || position == 0;
        };
        std::size_t next = 0;
        return b.add(op.withOperands([&](Value operand) -> Value {
            const std::size_t position = next++;
            if (!scalesWith(position)) {
                return operand;
            }
            return operandRange(id, position).mayBeInfinite()
                       ? scaledToInfinity(b[operand], 0.5, target_)
                       : b[operand] * 0.5;
        }));
    }

    Expr withNaN(NodeId id, const Op& op, Expr result) const {
        const Exprs operands = result.builder()[op.operands()];
        const auto* extremum = op.as<BinaryOp>();
        if (!extremum) {
            return where(combinesToNaN(op, operands[0]), kNaN, result);
        }
        const bool keepsSecond = !has(id, FloatDefect::DropsNaN);
        if (keepsSecond && !operandRange(id, 1).mayBeNaN) {
            return binary(extremum->kind, operands[1], operands[0]);
        }
        for (std::size_t position = 0; position < (keepsSecond ? 1 : 2); ++position) {
            const Expr& x = operands[position];
            if (operandRange(id, position).mayBeNaN) {
                result = where(notEqual(x, x), x, result);
            }
        }
        return result;
    }

    const Graph& graph_;
    const GraphNeeds& needs_;
    const Target& target_;
    std::vector<bool> feedsOnlySoftmax_;
};

} // namespace

Graph repairNonFinite(Graph graph, const PassContext& context) {
    if (context.target.floatDefects.empty()) {
        return graph;
    }
    const GraphNeeds needs = findNeeds(graph);
    const Repairer repairer(graph, needs, context.target);
    if (!repairer.hasWork()) {
        return graph;
    }
    return legalize(repairer.run(), context);
}

} // namespace circlet::passes
