// Recognises a spelt-out normalisation as one op, for a target that has a kernel for it.
#include "checkers/obstacle.h"
#include "ir/ops/normalization.h"
#include "passes/simplify/match.h"
#include "passes/simplify/simplify.h"
#include "passes/simplify/single_use_producer.h"

#include <optional>
#include <utility>

namespace circlet::passes {
namespace {

const ReduceOp* asMean(const Expr& x) {
    const auto* op = x.producer<ReduceOp>();
    return op && op->kind == ReduceKind::Mean ? op : nullptr;
}

/// `input / sqrt(mean(input * input, axes) + epsilon)`
struct RmsPattern {
    Expr input;
    Ints axes;
    double epsilon;
};

/// What `op` divides by the square root of, if it does.
std::optional<Expr> radicandOf(const BinaryOp& op, Rewriter& r) {
    const auto* root = r[op.rhs].producer<UnaryOp>();
    const bool divides = root && ((op.is(BinaryKind::Mul) && root->kind == UnaryKind::Rsqrt) ||
                                  (op.is(BinaryKind::Div) && root->kind == UnaryKind::Sqrt));
    return divides ? std::optional(r[root->input]) : std::nullopt;
}

std::optional<RmsPattern> asUnitPower(const BinaryOp& op, Rewriter& r) {
    const auto radicand = radicandOf(op, r);
    const BinaryOp* sum = radicand ? asBinary(*radicand, BinaryKind::Add) : nullptr;
    const ReduceOp* mean = sum ? asMean(r[sum->lhs]) : nullptr;
    const BinaryOp* square = mean ? asBinary(r[mean->input], BinaryKind::Mul) : nullptr;
    if (!square || square->lhs != op.lhs || square->rhs != op.lhs ||
        r[op.lhs].shape() != r.type().shape) {
        return std::nullopt;
    }
    const auto epsilon = r[sum->rhs].uniformValue();
    return epsilon ? std::optional(RmsPattern{r[op.lhs], mean->axes, *epsilon}) : std::nullopt;
}

/// The tensor of which `centered` is the difference from its mean over `axes`.
std::optional<Expr> uncentered(const Expr& centered, const Ints& axes, Rewriter& r) {
    const BinaryOp* difference = asBinary(centered, BinaryKind::Sub);
    const ReduceOp* mean = difference ? asMean(r[difference->rhs]) : nullptr;
    const bool matches = mean && mean->input == difference->lhs && Ints(mean->axes) == axes;
    return matches ? std::optional(r[difference->lhs]) : std::nullopt;
}

/// Removes the arithmetic of a standardisation over all axes after the second. Changes rounding.
Outcome recognizeInstanceNorm(const BinaryOp& op, Rewriter& r) {
    const auto found = asUnitPower(op, r);
    // With one such axis, a layer normalisation would match too, and be transposed for no gain.
    if (!found || r.type().rank() != 4 || found->axes != Ints{2, 3}) {
        return std::nullopt;
    }
    const auto x = uncentered(found->input, found->axes, r);
    if (!x || !x->dim(1).isStatic()) {
        return std::nullopt;
    }
    const Expr result =
        r.add(InstanceNormOp{moveAxis(*x, 1, -1), filled(r, x->dtype(), {x->dim(1)}, 1),
                             filled(r, x->dtype(), {x->dim(1)}, 0), found->epsilon});
    return r.accepts(result) ? Outcome(moveAxis(result, -1, 1)) : std::nullopt;
}

/// Removes the arithmetic of a division by the root mean square. Changes rounding.
Outcome recognizeRmsNorm(const BinaryOp& op, Rewriter& r) {
    const auto found = asUnitPower(op, r);
    if (!found || found->axes != Ints{r.type().rank() - 1} || !found->input.dim(-1).isStatic()) {
        return std::nullopt;
    }
    const Expr x = found->input;
    const auto normalize = [&](const Expr& input) {
        return r.add(RmsNormOp{input, filled(r, x.dtype(), {x.dim(-1)}, 1), found->epsilon});
    };
    Expr result = normalize(x);
    if (r.meets(result, Obstacle::RankTooLow)) {
        result = normalize(withRank(x, 3));
    }
    return r.accepts(result) ? Outcome(reshape(result, x.shape())) : std::nullopt;
}

bool absorb(RmsNormOp& norm, BinaryKind kind, const Expr& values, Rewriter& r) {
    if (kind == BinaryKind::Mul) {
        norm.weight = r[norm.weight] * values;
    }
    return kind == BinaryKind::Mul;
}

bool absorb(InstanceNormOp& norm, BinaryKind kind, const Expr& values, Rewriter& r) {
    if (kind == BinaryKind::Mul) {
        norm.weight = r[norm.weight] * values;
    }
    norm.bias = binary(kind, r[norm.bias], values);
    return true;
}

/// Removes an Add or a Mul by a constant for each channel. Changes rounding.
template <class Norm>
Outcome foldAffine(const BinaryOp& op, Rewriter& r) {
    if ((!op.is(BinaryKind::Add) && !op.is(BinaryKind::Mul)) || !r[op.rhs].constant()) {
        return std::nullopt;
    }
    const auto source = singleUseProducerOf(r[op.lhs], r);
    const Norm* found = source ? source->value.template producer<Norm>() : nullptr;
    if (!source || !found || r[op.lhs].shape() != r.type().shape) {
        return std::nullopt;
    }
    const auto values = source->perChannel(r[op.rhs]);
    Norm norm = *found;
    if (!values || !absorb(norm, op.kind, *values, r)) {
        return std::nullopt;
    }
    r.nameAfter(source->value);
    return source->path.applyTo(r.add(std::move(norm)));
}

} // namespace

Rules normalizationRules() {
    return {
        {"recognize-instance-norm", Rounds, recognizeInstanceNorm},
        {"recognize-rms-norm", Rounds, recognizeRmsNorm},
        {"fold-affine-into-instance-norm", Rounds, foldAffine<InstanceNormOp>},
        {"fold-affine-into-rms-norm", Rounds, foldAffine<RmsNormOp>},
    };
}

} // namespace circlet::passes
