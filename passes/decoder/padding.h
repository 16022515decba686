#pragma once

#include "ir/build/expr.h"
#include "ir/ops/movement.h"
#include "ir/ops/network.h"

// A decoder's tensors grow with `past`, the number of tokens that it has seen. Padding gives each
// the size that it has when the cache is full. Along such an axis the true elements come first, and
// the rest mean nothing, so each op that would mix the two is told where the true ones end.
namespace circlet::passes {

/// The sizes of one step.
struct StepSizes {
    Dim past;  ///< A symbol.
    Dim fresh; ///< The number of new tokens.
    std::int64_t capacity = 0;

    bool grows(const Dim& size) const;
    bool grows(const Type& type) const;
    /// What a size comes to when the step fills the cache.
    Dim padded(const Dim& size) const;
    /// Decides the minima and maxima that follow from `past + fresh <= capacity`.
    Dim simplified(const Dim& size) const;
};

/// Translates the nodes of `source`. Fails with Reason::NoFixedCache at one that it cannot.
class Padder {
public:
    /// `past` is an i32[1].
    Padder(const Graph& source, StepSizes sizes, const Expr& past)
        : source_(source), sizes_(std::move(sizes)), past_(past), b_(past.builder()) {}

    /// `op` is that of node `id`, on padded operands.
    Exprs translate(NodeId id, const Op& op);
    /// Of a padded tensor. A slice that moves as the cache fills becomes a lookup.
    Expr sliceOf(const SliceOp& op);

private:
    /// As an i32[1].
    Expr valueOf(const Dim& size);
    /// Which of an axis's elements are true ones, shaped to broadcast against `x`.
    Expr isTrue(const Expr& x, int axis, const Dim& size);
    Expr withPadding(const Expr& x, int axis, const Dim& size, const Expr& fill);
    Expr withHiddenPadding(const Expr& scores, int axis, const Dim& size);
    bool isPaddedWithZeros(Value value, const Dim& size) const;

    std::optional<Expr> translateGrowing(const Node& node, const Op& op);
    Expr concatOf(const ConcatOp& op, const OperandList& parts);
    std::optional<Expr> reductionOf(ReduceOp op, const Shape& shape);
    Expr productOf(MatMulOp op, const MatMulOp& original);

    const Graph& source_;
    StepSizes sizes_;
    Expr past_;
    Builder& b_;
};

} // namespace circlet::passes
