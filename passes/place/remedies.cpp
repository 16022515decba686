// The remedies that only a device gets. Each may undo another remedy or lead nowhere, so it needs a
// driver that takes back what does not end in accepted nodes.
#include "ir/analysis/value_range.h"
#include "ir/build/inline_region.h"
#include "ir/ops/control.h"
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "ir/ops/structure.h"
#include "passes/forms/forms.h"
#include "passes/legalize/legalize.h"
#include "passes/place/place.h"
#include "passes/simplify/simplify.h"

#include <algorithm>
#include <cmath>

namespace circlet::passes {
namespace {

constexpr int kImageRank = 4;
constexpr int kVolumeRank = 5;

/// Whether each operand is a scalar or has the result's axes.
bool sharesAxes(const Op& op, Rewriter& r) {
    return !op.is<GatherOp>() && std::ranges::all_of(r[op.operands()], [&](const Expr& x) {
        return (x.rank() == 0 || x.rank() == r.type().rank()) &&
               !x.type().quantization.isPerChannel();
    });
}

/// The op for operands with `count` more leading axes. None if it has a size for each axis.
std::optional<Op> withLeadingAxes(Op op, int count) {
    if (op.is<SliceOp>() || op.is<BroadcastOp>()) {
        return std::nullopt;
    }
    op.editFields([&](std::string_view, FieldRef field) {
        if (Axis** axis = std::get_if<Axis*>(&field)) {
            (*axis)->index += count;
        } else if (Axes** axes = std::get_if<Axes*>(&field)) {
            std::ranges::for_each(**axes, [&](std::int64_t& each) { each += count; });
        } else if (PerAxis<Dim>** padding = std::get_if<PerAxis<Dim>*>(&field)) {
            (*padding)->insert((*padding)->begin(), count, 0);
        }
    });
    return op;
}

/// It helps where the operands are reshaped images, since the builder merges two reshapes.
Outcome raiseRank(const Op& op, int rank, Rewriter& r) {
    if (op.operands().empty() || r.root().types.empty()) {
        return std::nullopt;
    }
    const int missing = rank - r.type().rank();
    const bool isElementwise = op.traits().layout == Layout::Elementwise;
    const auto raised = [&](Value operand) -> Value {
        const Expr x = r[operand];
        return x.rank() == 0 && (x.constant() || !isElementwise) ? x : withRank(x, rank);
    };
    // At that rank already, an op may still have a scalar to raise.
    if (missing <= 0 &&
        (missing < 0 || !isElementwise || op.withOperands(raised).operands() == op.operands())) {
        return std::nullopt;
    }
    if (const auto* dense = op.as<DenseOp>()) {
        DenseOp layer = *dense;
        layer.input = raised(dense->input);
        return reshape(r.add(std::move(layer)), r.type().shape);
    }
    const bool mayRaise =
        op.traits().layout != Layout::Fixed || op.is<MatMulOp>() || op.is<TopKOp>();
    const auto wider = mayRaise && sharesAxes(op, r) ? withLeadingAxes(op, missing) : std::nullopt;
    if (!wider) {
        return std::nullopt;
    }
    Exprs results = r.addAll(wider->withOperands(raised));
    if (isElementwise && !r.accepts(results.front())) { // Kernels broadcast along fewer axes.
        const Shape shape = results.front().shape();
        results = r.addAll(wider->withOperands(
            [&](Value operand) -> Value { return broadcastTo(r[operand], shape); }));
    }
    for (Expr& result : results) {
        result = reshape(result, r.type().shape);
    }
    return results;
}

Rewrite raisingTo(int rank) {
    return [rank](const Op& op, Rewriter& r) { return raiseRank(op, rank, r); };
}

/// A matrix that serves the whole batch multiplies the batch's rows at once.
Outcome stackRows(const MatMulOp& op, Rewriter& r) {
    const Expr lhs = r[op.lhs];
    const Expr rhs = r[op.rhs];
    if (op.transposeLhs || lhs.rank() == 2 || product(rhs.shape(), 0, rhs.rank() - 2) != 1) {
        return std::nullopt;
    }
    MatMulOp stacked = op;
    stacked.lhs =
        withRank(reshape(lhs, {product(lhs.shape(), 0, lhs.rank() - 1), lhs.dim(-1)}), lhs.rank());
    return reshape(r.add(stacked), r.type().shape);
}

Outcome repeatMatrices(const MatMulOp& op, Rewriter& r) {
    const Shape batch = subrange(r.type().shape, 0, r.type().rank() - 2);
    return r.add(Op(op).withOperands([&](Value operand) -> Value {
        const Expr x = r[operand];
        return broadcastTo(x, concatenated(batch, Shape{x.dim(-2), x.dim(-1)}));
    }));
}

/// Moves a constant to the right: A B is the transpose of B' A'.
Outcome swapFactors(const MatMulOp& op, Rewriter& r) {
    if (!r[op.lhs].constant() || r[op.rhs].constant()) {
        return std::nullopt;
    }
    const auto flipped = [&](Value operand, bool isTransposed) {
        return isTransposed ? r[operand] : moveAxis(r[operand], -2, -1);
    };
    return moveAxis(matmul(flipped(op.rhs, op.transposeRhs), flipped(op.lhs, op.transposeLhs)), -2,
                    -1);
}

/// Makes a run-time value of a constant on the left, from the operand on the right. Only for
/// integers, since infinity times 0 is NaN.
template <OpRecord T>
Outcome computeConstant(const T& op, Rewriter& r) {
    if (!r[op.lhs].constant() || r[op.rhs].constant() || !isInteger(r[op.lhs].dtype())) {
        return std::nullopt;
    }
    T computed = op;
    computed.lhs = r[op.rhs] * 0 + r[op.lhs];
    return r.add(computed);
}

/// A whole power by repeated squaring.
Outcome powerByProducts(const BinaryOp& op, Rewriter& r) {
    const auto exponent = r[op.rhs].uniformValue();
    if (!op.is(BinaryKind::Pow) || !isFloat(r.type().dtype) || !exponent ||
        std::abs(*exponent) > INT32_MAX || std::trunc(*exponent) != *exponent) {
        return std::nullopt;
    }
    Expr power = r.scalar(r.type().dtype, 1);
    Expr square = r[op.lhs];
    for (std::int64_t rest = std::llround(std::abs(*exponent)); rest > 0; rest /= 2) {
        power = rest % 2 == 1 ? power * square : power;
        square = square * square;
    }
    return broadcastTo(*exponent < 0 ? 1 / power : power, r.type().shape);
}

Outcome addBiasAfter(const ConvOp& op, Rewriter& r) {
    if (!op.bias || r[op.bias].constant() || op.quantization) {
        return std::nullopt;
    }
    ConvOp bare = op;
    bare.bias = filled(r, r.type().dtype, r[op.bias].shape(), 0);
    bare.activation = Activation::None;
    const Expr sums = r.add(std::move(bare));
    return r.add(BinaryOp{BinaryKind::Add, sums, withRank(r[op.bias], sums.rank()), op.activation});
}

/// Whether it may stop the run, or never end, on values that the If was there to keep from it.
bool needsItsCondition(const Graph& branch) {
    return std::ranges::any_of(branch.nodes, [&](const Node& node) {
        const auto* lookup = node.op.as<GatherOp>();
        const auto* arithmetic = node.op.as<BinaryOp>();
        const bool divides = arithmetic && (arithmetic->kind == BinaryKind::Div ||
                                            arithmetic->kind == BinaryKind::FloorDiv ||
                                            arithmetic->kind == BinaryKind::FloorMod);
        return node.op.is<WhileOp>() || !std::ranges::all_of(node.types, &Type::isStatic) ||
               (lookup && !branch.constant(lookup->indices)) ||
               (divides && isInteger(node.types.front().dtype) &&
                !branch.constant(arithmetic->rhs)) ||
               std::ranges::any_of(node.op.regions(),
                                   [](const Region& inner) { return needsItsCondition(*inner); });
    });
}

Outcome computeBothBranches(const IfOp& op, Rewriter& r) {
    if (!std::ranges::all_of(op.results, &Type::isStatic) || needsItsCondition(*op.thenBranch) ||
        needsItsCondition(*op.elseBranch)) {
        return std::nullopt;
    }
    const Expr condition = reshape(r[op.condition], {});
    Exprs results = inlineRegion(r, *op.thenBranch, r[op.captures]);
    const Exprs others = inlineRegion(r, *op.elseBranch, r[op.captures]);
    for (std::size_t index = 0; index < results.size(); ++index) {
        results[index] = where(condition, results[index], others[index]);
    }
    return results;
}

Outcome denseAsConv(const DenseOp& op, Rewriter& r) {
    const Expr weight = r[op.weight];
    if (r.type().rank() > kImageRank || r.type().dtype != DType::F32 ||
        !r.type().shape.back().isStatic()) {
        return std::nullopt;
    }
    const Expr bias = op.bias ? r[op.bias] : filled(r, DType::F32, {weight.dim(0)}, 0);
    const Expr y = r.add(ConvOp{.input = withRank(r[op.input], kImageRank),
                                .weight = reshape(weight, {weight.dim(0), 1, 1, weight.dim(1)}),
                                .bias = bias,
                                .strides = {1, 1},
                                .dilations = {1, 1},
                                .padBefore = {0, 0},
                                .padAfter = {0, 0},
                                .activation = op.activation});
    return reshape(y, r.type().shape);
}

/// No axis is longer than i32 can count.
Outcome narrowIndices(const GatherOp& op, Rewriter& r) {
    if (r[op.indices].dtype() != DType::I64) {
        return std::nullopt;
    }
    return gather(r[op.input], cast(r[op.indices], DType::I32), op.axis);
}

/// Moves integers as floats, if those hold all their values.
Outcome moveAsFloats(const Op& op, Rewriter& r) {
    const int moved = op.traits().movedOperands;
    if (moved == 0 || !isInteger(r.type().dtype) || r.type().quantization) {
        return std::nullopt;
    }
    int position = 0;
    bool fits = true;
    const Op onFloats = op.withOperands([&](Value operand) -> Value {
        if (position++ >= moved) {
            return operand;
        }
        fits = fits && exactIntegers(DType::F32).contains(valueRange(r[operand]));
        return cast(r[operand], DType::F32);
    });
    return fits ? Outcome(cast(r.add(onFloats), r.type().dtype)) : std::nullopt;
}

/// Computes the op with `axis` in the channels' place.
Rewrite withChannelsFrom(int axis) {
    return [axis](const Op& op, Rewriter& r) -> Outcome {
        const int rank = r.type().rank();
        const Layout layout = op.traits().layout;
        if (axis >= rank - 1 || !sharesAxes(op, r) ||
            (layout != Layout::FollowsAxes && layout != Layout::Elementwise)) {
            return std::nullopt;
        }
        const Permutation order = Permutation::moving(rank, axis, rank - 1);
        const Op moved = op.withAxisOrder(order).withOperands([&](Value operand) -> Value {
            return r[operand].rank() == 0 ? r[operand] : transpose(r[operand], order);
        });
        return transpose(r.add(moved), order.inverse());
    };
}

/// The remedies leave reshapes and transposes next to each other, which the builder merges.
template <OpRecord T>
Outcome mergeMoves(const T& op, Rewriter& r) {
    return r[op.input].template producer<T>() ? Outcome(r.add(op)) : std::nullopt;
}

/// The rule as a remedy that `--disable` and -O0 can still switch off.
Rule triedFor(Rule rule, Obstacles obstacles) {
    rule.obstacles = std::move(obstacles);
    return rule;
}

} // namespace

Rules placementRules() {
    using enum Obstacle;
    Rules rules{
        // This is tried on accepted nodes too, so it must make the graph simpler.
        {"merge-moves", Exact, {mergeMoves<ReshapeOp>, mergeMoves<TransposeOp>}},
        triedFor({"raise-rank", Exact, raisingTo(kImageRank)}, {RankTooLow, AxisSize, AxisNotLast}),
        triedFor({"raise-rank", Exact, raisingTo(kVolumeRank)}, {RankTooLow}),
        {"stack-rows", Exact, stackRows, {Broadcast}},
        {"repeat-matrices", Exact, repeatMatrices, {Broadcast}},
        {"swap-factors", Exact, swapFactors, {ConstantOperand}},
        {"compute-constant",
         Exact,
         {computeConstant<BinaryOp>, computeConstant<CompareOp>},
         {ConstantOperand}},
        {"power-by-products", Rounds, powerByProducts, {NoKernel}},
        {"add-bias-after", Exact, addBiasAfter, {ConstantOperand}},
        {"compute-both-branches", Exact, computeBothBranches, {ControlFlow}},
        {"narrow-indices", Exact, narrowIndices, {KernelType}},
        {"move-as-floats", Exact, moveAsFloats, {KernelType}},
        triedFor({"dense-as-conv", Exact, denseAsConv}, {NoKernel}),
    };
    for (int axis = 1; axis < kVolumeRank - 1; ++axis) {
        rules.push_back(
            triedFor({"move-axes", Exact, withChannelsFrom(axis)}, {AxisNotLast, AxisSize}));
    }
    rules = concatenated(concatenated(paddingRules(), rules), allRemedies());
    for (const Rule& form : allForms()) {
        rules.push_back(triedFor(form, {NoKernel}));
    }
    return rules;
}

} // namespace circlet::passes
