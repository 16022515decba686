#include "passes/masks.h"

#include "ir/build/expr.h"
#include "ir/build/rebuild.h"
#include "ir/constant/map_elements.h"
#include "passes/half_precision/half_precision.h"
#include "passes/place/placement.h"
#include "passes/schedule/scheduler.h"

#include <algorithm>
#include <map>

namespace circlet::passes {
namespace {

constexpr double kLowestF16 = -65504;
/// Two of these add up without overflow.
constexpr double kMask = -3e4;
/// A score up to this is hidden. Raising all such scores to it makes them equal, as adding the
/// lowest float does, so a row that is wholly masked stays uniform.
constexpr double kHidden = -1e4;

/// A tensor as it would be with kMask in its masks.
struct Masked {
    Expr values;
    bool wasInfinite = false;
};

class MaskShrinker {
public:
    explicit MaskShrinker(const Graph& graph) : graph_(graph), readers_(findMaskReaders(graph)) {}

    Graph run() {
        return rebuild(graph_, [&](NodeId id, const Op& op, Builder& b) {
            if (const auto* softmax = op.as<SoftmaxOp>()) {
                return Exprs{weigh(*softmax, b)};
            }
            const auto* comparison = op.as<CompareOp>();
            if (const auto hidden = comparison ? findHidden(*comparison, b) : std::nullopt) {
                return Exprs{*hidden};
            }
            const Exprs results = b.addAll(op);
            if ((readers_[id] || op.is<ReduceOp>()) && results.front().dtype() == DType::F32) {
                follow(op, results.front());
            }
            return results;
        });
    }

private:
    const Masked* find(Value value) const {
        const auto found = masked_.find(value);
        return found == masked_.end() ? nullptr : &found->second;
    }

    void noteConstant(const Expr& x) {
        if (!x.constant() || x.dtype() != DType::F32 || find(x)) {
            return;
        }
        const std::vector<double> elements = x.constant()->reals();
        const auto isMask = [](double value) { return value <= kLowestF16; };
        if (std::ranges::any_of(elements, isMask)) {
            const auto shrink = [isMask](double value) { return isMask(value) ? kMask : value; };
            const Expr shrunk = x.builder().constant(
                mapElements<double>("f16 mask", DType::F32, shrink, *x.constant()));
            masked_.emplace(x, Masked{shrunk, std::ranges::count(elements, -kInfinity) > 0});
        }
    }

    /// Repeats the op on the shrunk masks. Whichever of the two results nothing reads is dropped.
    void follow(const Op& op, const Expr& result) {
        Builder& b = result.builder();
        bool wasInfinite = false;
        const Op onShrunk = op.withOperands([&](Value operand) -> Value {
            noteConstant(b[operand]);
            const Masked* mask = find(operand);
            wasInfinite = wasInfinite || (mask && mask->wasInfinite);
            return mask ? Value(mask->values) : operand;
        });
        if (onShrunk.operands() != op.operands()) {
            masked_.emplace(result, Masked{b.add(onShrunk), wasInfinite});
        }
    }

    Expr weigh(const SoftmaxOp& op, Builder& b) {
        const Masked* scores = find(op.input);
        if (!scores || op.log) { // The mask is part of a logarithm's result.
            return b.add(op);
        }
        const Expr weights = softmax(maximum(scores->values, kHidden), op.axis);
        scoresOf_.emplace(weights, *scores);
        return weights;
    }

    /// Models find what is masked by comparing with the mask, or by the NaN that a softmax gives
    /// for a row of -inf.
    std::optional<Expr> findHidden(const CompareOp& op, Builder& b) const {
        const auto scores = scoresOf_.find(op.lhs);
        if (op.kind == CompareKind::NotEqual && op.lhs == op.rhs && scores != scoresOf_.end()) {
            const auto& [values, wasInfinite] = scores->second;
            if (!wasInfinite) {
                return filled(b, DType::Bool, values.shape(), 0);
            }
            const Axis axis = b[op.lhs].producer<SoftmaxOp>()->axis;
            return broadcastTo(lessEqual(reduce(ReduceKind::Max, values, {axis}), kHidden),
                               values.shape());
        }
        const Masked* mask = find(op.lhs);
        const double wanted = b[op.rhs].uniformValue().value_or(0);
        if (op.kind != CompareKind::Equal || !mask || wanted > kLowestF16) {
            return std::nullopt;
        }
        const Shape shape = b.add(op).shape();
        return (wanted == -kInfinity) == mask->wasInfinite
                   ? broadcastTo(lessEqual(mask->values, kHidden), shape)
                   : filled(b, DType::Bool, shape, 0);
    }

    const Graph& graph_;
    std::vector<bool> readers_;
    // The keys are values of the new graph.
    std::map<Value, Masked> masked_;
    std::map<Value, Masked> scoresOf_; ///< For each softmax of masked scores.
};

} // namespace

Graph shrinkMasks(Graph graph, const PassContext& context) {
    if (!context.placement || context.placement->profile.floats != DType::F16) {
        return graph;
    }
    graph = transformRegions(std::move(graph),
                             [&](Graph region) { return shrinkMasks(std::move(region), context); });
    return MaskShrinker(graph).run();
}

} // namespace circlet::passes
