// The remedies that only a device gets. Each may undo another remedy or lead nowhere, so it needs a
// driver that takes back what does not end in accepted nodes.
#include "ir/analysis/value_range.h"
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "passes/forms/forms.h"
#include "passes/legalize/legalize.h"
#include "passes/place/place.h"

#include <algorithm>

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

/// The op for operands with `count` more leading axes. None if it has a setting for each axis.
std::optional<Op> withLeadingAxes(Op op, int count) {
    bool isPerAxis = false;
    op.editFields([&](std::string_view, FieldRef field) {
        if (Axis** axis = std::get_if<Axis*>(&field)) {
            (*axis)->index += count;
        } else if (Axes** axes = std::get_if<Axes*>(&field)) {
            std::ranges::for_each(**axes, [&](std::int64_t& each) { each += count; });
        }
        isPerAxis = isPerAxis || std::holds_alternative<PerAxis<Dim>*>(field);
    });
    return isPerAxis ? std::nullopt : std::optional(op);
}

/// It helps where the operands are reshaped images, since the builder merges two reshapes.
Outcome raiseRank(const Op& op, Rewriter& r) {
    const int missing = kImageRank - r.type().rank();
    const auto raised = [&](Value operand) -> Value {
        return r[operand].rank() == 0 ? r[operand] : withRank(r[operand], kImageRank);
    };
    if (missing <= 0) {
        return std::nullopt;
    }
    if (const auto* dense = op.as<DenseOp>()) {
        DenseOp layer = *dense;
        layer.input = raised(dense->input);
        return reshape(r.add(std::move(layer)), r.type().shape);
    }
    const bool mayRaise = op.traits().layout != Layout::Fixed || op.is<MatMulOp>();
    const auto wider = mayRaise && sharesAxes(op, r) ? withLeadingAxes(op, missing) : std::nullopt;
    if (!wider) {
        return std::nullopt;
    }
    return reshape(r.add(wider->withOperands(raised)), r.type().shape);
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

bool isNeverNegative(const Expr& x) {
    if (const auto* clamp = x.producer<ClampOp>()) {
        return clamp->lo >= 0;
    }
    if (x.producer<TransposeOp>() || x.producer<ReshapeOp>()) {
        return isNeverNegative(x.operand(x.op().operands().front()));
    }
    const auto* conv = x.producer<ConvOp>();
    const auto* binary = x.producer<BinaryOp>();
    const auto rectifies = [](const auto* op) {
        return op && (op->activation == Activation::Relu || op->activation == Activation::Relu6);
    };
    return rectifies(conv) || rectifies(binary);
}

/// Zeros never win a maximum over a rectified image, as long as each window sees the image.
Outcome padWithZeros(const PoolOp& op, Rewriter& r) {
    const auto* padding = r[op.input].producer<PadOp>();
    if (op.kind != PoolKind::Max || !padding || r.type().quantization ||
        r[padding->fill].uniformValue().value_or(0) >= 0 || !isNeverNegative(r[padding->input]) ||
        padding->pads(0) || padding->pads(r.type().rank() - 1)) {
        return std::nullopt;
    }
    for (std::size_t axis = 0; axis < op.size.size(); ++axis) {
        const Dim widest = max(padding->before[axis + 1] + op.padBefore[axis],
                               padding->after[axis + 1] + op.padAfter[axis]);
        if (op.dilations[axis] != 1 || !provablyLess(widest, op.size[axis])) {
            return std::nullopt;
        }
    }
    PoolOp pool = op;
    pool.input = pad(r[padding->input], padding->before, padding->after, 0);
    return r.add(std::move(pool));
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
        // These are tried on accepted nodes too, so each must make the graph simpler.
        {"merge-moves", Exact, {mergeMoves<ReshapeOp>, mergeMoves<TransposeOp>}},
        {"pad-with-zeros", Exact, padWithZeros},
        triedFor({"raise-rank", Exact, raiseRank}, {RankTooLow, AxisSize, AxisNotLast}),
        {"narrow-indices", Exact, narrowIndices, {KernelType}},
        {"move-as-floats", Exact, moveAsFloats, {KernelType}},
        triedFor({"dense-as-conv", Exact, denseAsConv}, {NoKernel}),
    };
    for (int axis = 1; axis < kVolumeRank - 1; ++axis) {
        rules.push_back(
            triedFor({"move-axes", Exact, withChannelsFrom(axis)}, {AxisNotLast, AxisSize}));
    }
    rules = concatenated(std::move(rules), allRemedies());
    for (const Rule& form : allForms()) {
        rules.push_back(triedFor(form, {NoKernel}));
    }
    return rules;
}

} // namespace circlet::passes
