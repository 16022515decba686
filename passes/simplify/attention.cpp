// Takes work off the large tensors of attention: the scores, and the cached keys and values.
#include "checkers/cost.h"
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "passes/simplify/match.h"
#include "passes/simplify/simplify.h"
#include "passes/simplify/single_use_producer.h"

namespace circlet::passes {
namespace {

using checkers::nominalElements;

/// Merges the factor with one that `x` ends in. The product that follows rounds more than that.
Expr rescaled(const Expr& x, double factor, Rewriter& r) {
    const auto scaled = r.hasOneUse(x) ? asScaled(x) : std::nullopt;
    return scaled ? scaled->value * (scaled->factor * factor) : x * factor;
}

bool comesFromDense(const Expr& x, Rewriter& r) {
    const auto source = singleUseProducerOf(x, r);
    return source && source->value.producer<DenseOp>();
}

/// Moves a scale from the scores to the queries, whose layer can often absorb it. Changes rounding.
Outcome scaleBeforeProduct(const BinaryOp& op, Rewriter& r) {
    const auto scaled = asScaled(op, r);
    const auto source = scaled ? singleUseProducerOf(scaled->value, r) : std::nullopt;
    const auto* found = source ? source->value.producer<MatMulOp>() : nullptr;
    if (!found) {
        return std::nullopt;
    }
    const Expr lhs = r[found->lhs];
    const bool isSmaller = !source->value.dim(-1).isStatic() ||
                           nominalElements(lhs.type()) <= nominalElements(r.type());
    if (!isSmaller && !comesFromDense(lhs, r)) {
        return std::nullopt;
    }
    MatMulOp product = *found;
    product.lhs = rescaled(lhs, scaled->factor, r);
    r.nameAfter(source->value);
    return source->path.applyTo(r.add(product));
}

/// Moves a scale from the keys to the queries. Changes rounding.
Outcome scaleLeftOperand(const MatMulOp& op, Rewriter& r) {
    const auto source = singleUseProducerOf(r[op.rhs], r);
    const auto scaled = source ? asScaled(source->value) : std::nullopt;
    if (!scaled || nominalElements(r[op.lhs].type()) > nominalElements(r[op.rhs].type())) {
        return std::nullopt;
    }
    MatMulOp product = op;
    product.lhs = rescaled(r[op.lhs], scaled->factor, r);
    product.rhs = source->path.applyTo(scaled->value);
    return r.add(product);
}

/// Removes the Broadcast that repeats a matrix for each head of a group: the heads' rows are
/// stacked instead. Exact.
Outcome stackGroupedHeads(const MatMulOp& op, Rewriter& r) {
    const Expr lhs = r[op.lhs];
    const Expr rhs = r[op.rhs];
    const auto* merged = rhs.producer<ReshapeOp>();
    const auto* repeated = merged ? r[merged->input].producer<BroadcastOp>() : nullptr;
    if (!repeated || op.transposeLhs || rhs.rank() < 3 || lhs.dim(-3) != rhs.dim(-3)) {
        return std::nullopt;
    }
    // [..., groups, 1, rows, columns] to [..., groups * heads, rows, columns]
    const Expr shared = r[repeated->input];
    const int axis = rhs.rank() - 3;
    if (shared.rank() != rhs.rank() + 1 || shared.dim(axis + 1) != 1) {
        return std::nullopt;
    }
    const Dim& groups = shared.dim(axis);
    const Dim heads = repeated->shape[axis + 1];
    const Shape unrepeated = withoutElement(shared.shape(), axis + 1);
    if (withElement(unrepeated, axis, groups * heads) != rhs.shape() ||
        withElement(shared.shape(), axis + 1, heads) != Shape(repeated->shape)) {
        return std::nullopt;
    }
    MatMulOp product = op;
    product.lhs = reshape(
        lhs, withElement(withElement(lhs.shape(), axis, groups), axis + 1, heads * lhs.dim(-2)));
    product.rhs = reshape(shared, unrepeated);
    return reshape(r.add(product), r.type().shape);
}

/// Moves the Neg of a rotary embedding into its table of sines, which all layers share. Exact.
Outcome negateRotaryTable(const BinaryOp& op, Rewriter& r) {
    const Expr rotated = r[op.lhs];
    const Expr table = r[op.rhs];
    const auto* found = rotated.producer<ConcatOp>();
    if (!op.is(BinaryKind::Mul) || !found || !r.hasOneUse(rotated) || table.rank() == 0 ||
        table.dim(found->axis) != rotated.dim(found->axis) || !table.dim(found->axis).isStatic() ||
        nominalElements(table.type()) >= nominalElements(rotated.type())) {
        return std::nullopt;
    }
    ConcatOp plain = *found;
    Exprs signs;
    for (Value& part : plain.inputs) {
        const auto* negated = r.hasOneUse(r[part]) ? asUnary(r[part], UnaryKind::Neg) : nullptr;
        signs.push_back(filled(r, table.dtype(), {r[part].dim(found->axis)}, negated ? -1 : 1));
        part = negated ? negated->input : part;
    }
    if (plain.inputs == found->inputs) {
        return std::nullopt;
    }
    const Expr signedTable = table * alongAxis(concat(signs, 0), found->axis, table.rank());
    return r.add(std::move(plain)) * signedTable;
}

} // namespace

Rules attentionRules() {
    return {
        {"scale-before-product", Rounds, scaleBeforeProduct},
        {"scale-left-operand", Rounds, scaleLeftOperand},
        {"stack-grouped-heads", Exact, stackGroupedHeads},
        {"negate-rotary-table", Exact, negateRotaryTable},
    };
}

} // namespace circlet::passes
