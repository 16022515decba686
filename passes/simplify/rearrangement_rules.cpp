// The one rule for reshapes and transposes: pull each towards the inputs, through other reshapes
// and transposes and through ops that do not care, for as far as that makes the whole cheaper.
#include "ir/ops/network.h"
#include "passes/simplify/rearrangement.h"
#include "passes/simplify/simplify.h"

namespace circlet::passes {
namespace {

/// How many ops deep one match looks.
constexpr int kMaxDepth = 8;
/// How many ops one match looks at in all, since elementwise ops branch.
constexpr int kBudget = 24;

/// A way to compute a rearranged value, not yet built.
struct Plan {
    int cost; ///< Of the steps that it adds, less those that it makes unused.
    std::function<Expr()> build;
};

class Planner {
public:
    explicit Planner(Rewriter& r) : r_(r) {}

    Plan pull(const Expr& x, const Rearrangement& wanted, int depth) {
        Rearrangement direct = wanted.shortened();
        const bool folds = (x.constant() || x.contents()) && direct.isStatic();
        const int cost = folds ? 0 : direct.cost();
        if (depth > 0 && !direct.isEmpty() && budget_-- > 0) {
            if (auto deeper = pullThroughProducer(x, wanted, depth - 1);
                deeper && deeper->cost < cost) {
                return std::move(*deeper);
            }
        }
        return {cost, [x, direct = std::move(direct)] { return direct.applyTo(x); }};
    }

private:
    std::optional<Plan> pullThroughProducer(const Expr& x, const Rearrangement& wanted, int depth) {
        if (const auto step = Rearrangement::stepOf(x.op())) {
            // An op that has other readers stays in the graph, and so do its operands.
            const bool dies = r_.hasOneUse(x);
            const Expr input = r_[x.op().operands().front()];
            Plan plan = pull(input, wanted.after(input.shape(), *step), dies ? depth : 0);
            plan.cost -= dies ? Rearrangement::costOf(*step) : 0;
            return plan;
        }
        if (const auto* softmax = x.producer<SoftmaxOp>(); softmax && r_.hasOneUse(x)) {
            const auto axis = wanted.carryAxis(softmax->axis);
            return axis ? pullThroughOperands(
                              x,
                              SoftmaxOp{softmax->input, *axis, softmax->log, softmax->quantization},
                              wanted, depth)
                        : std::nullopt;
        }
        if (const auto* dense = x.producer<DenseOp>(); dense && r_.hasOneUse(x)) {
            return pullThroughDense(x, *dense, wanted, depth);
        }
        if (x.op().traits().layout == Layout::Elementwise && x.rank() > 0 && r_.hasOneUse(x)) {
            return pullThroughOperands(x, x.op(), wanted, depth);
        }
        return std::nullopt;
    }

    /// A dense layer works on rows, however the axes before the last group them.
    std::optional<Plan> pullThroughDense(const Expr& x, const DenseOp& op,
                                         const Rearrangement& wanted, int depth) {
        const Shape result = wanted.result();
        const bool onlyRegroups = wanted.shortened().cost() == Rearrangement::costOf(result);
        if (!onlyRegroups || result.size() < 2 || result.back() != x.dim(-1)) {
            return std::nullopt;
        }
        const Expr input = r_[op.input];
        Plan plan = pull(
            input, {input.shape(), {withElement(result, std::ssize(result) - 1, input.dim(-1))}},
            depth);
        plan.build = [&r = r_, x, op, buildInput = std::move(plan.build)] {
            DenseOp regrouped = op;
            regrouped.input = buildInput();
            r.nameAfter(x);
            return r.add(std::move(regrouped));
        };
        return plan;
    }

    std::optional<Plan> pullThroughOperands(const Expr& x, const Op& op,
                                            const Rearrangement& wanted, int depth) {
        int cost = 0;
        std::map<Value, Plan> plans;
        for (const Value operand : op.operands()) {
            const auto forOperand = wanted.forOperand(r_[operand].shape());
            if (!forOperand || r_[operand].type().quantization.isPerChannel()) {
                return std::nullopt;
            }
            if (!plans.contains(operand)) {
                cost += plans.emplace(operand, pull(r_[operand], *forOperand, depth))
                            .first->second.cost;
            }
        }
        return Plan{cost, [&r = r_, x, op, plans = std::move(plans)] {
                        const Op moved = op.withOperands(
                            [&](Value operand) -> Value { return plans.at(operand).build(); });
                        r.nameAfter(x);
                        return r.add(moved);
                    }};
    }

    Rewriter& r_;
    int budget_ = kBudget;
};

/// Lowers the total cost of reshapes and transposes. Exact.
Outcome pullRearrangement(const Op& op, Rewriter& r) {
    const auto step = Rearrangement::stepOf(op);
    if (!step) {
        return std::nullopt;
    }
    const Expr input = r[op.operands().front()];
    if (input.constant() || input.contents()) {
        return std::nullopt;
    }
    const Plan plan = Planner(r).pull(input, {input.shape(), {*step}}, kMaxDepth);
    return plan.cost < Rearrangement::costOf(*step) ? Outcome(plan.build()) : std::nullopt;
}

} // namespace

Rules rearrangementRules() {
    return {
        {"pull-rearrangement", Exact, pullRearrangement},
    };
}

} // namespace circlet::passes
