// Moves the elements of quantised weights before they are dequantised: at conversion, or for a
// lookup in a table, so that only the rows that it finds are dequantised.
#include "ir/ops/movement.h"
#include "ir/ops/quantization.h"
#include "passes/quantize/quantize.h"

#include <algorithm>

namespace circlet::passes {
namespace {

// Each of these does to a scale or a zero point, which broadcasts, what the op does to `weights`.

std::optional<Expr> follow(const TransposeOp& op, const Expr& parameter, const Shape& /*weights*/) {
    return transpose(parameter, op.permutation);
}

std::optional<Expr> follow(const SliceOp& op, const Expr& parameter, const Shape& /*weights*/) {
    Expr result = parameter;
    for (int axis = 0; axis < parameter.rank(); ++axis) {
        if (parameter.dim(axis) != 1) {
            result = slice(result, axis, op.begin[axis], op.size[axis], op.step[axis]);
        }
    }
    return result;
}

std::optional<Expr> follow(const GatherOp& op, const Expr& parameter, const Shape& /*weights*/) {
    const Expr indices = parameter.operand(op.indices);
    const int axis = op.axis;
    if (parameter.dim(axis) != 1) {
        return gather(parameter, indices, axis);
    }
    Shape shape = withoutElement(parameter.shape(), axis);
    shape.insert(shape.begin() + axis, indices.rank(), 1);
    return reshape(parameter, shape);
}

/// Only if the parameter runs along one axis, which the reshape keeps whole.
std::optional<Expr> follow(const ReshapeOp& op, const Expr& parameter, const Shape& weights) {
    const Dim count = parameter.type().elementCount();
    const auto from = std::ranges::find(parameter.shape(), count) - parameter.shape().begin();
    if (from == parameter.rank()) {
        return std::nullopt;
    }
    const int rank = static_cast<int>(op.shape.size());
    for (int to = 0; to < rank; ++to) {
        if (op.shape[to] == count &&
            product(subrange(op.shape, 0, to)) == product(subrange(weights, 0, from))) {
            return alongAxis(parameter, to, rank);
        }
    }
    return std::nullopt;
}

std::optional<Expr> follow(const PadOp& op, const Expr& parameter, const Shape& /*weights*/) {
    const auto varies = [&](int axis) { return op.pads(axis) && parameter.dim(axis) != 1; };
    return std::ranges::none_of(range(0, parameter.rank()), varies) ? std::optional(parameter)
                                                                    : std::nullopt;
}

/// Moves a movement op from after a Dequantize of a constant to before it. Exact.
template <class Movement>
Outcome moveBeforeDequantize(const Movement& op, Rewriter& r) {
    const auto* dequantize = r[op.input].template producer<DequantizeOp>();
    if (!dequantize || !r[dequantize->input].constant() ||
        r[dequantize->input].shape() != r[op.input].shape()) {
        return std::nullopt;
    }
    const auto moved = [&](const Expr& parameter) {
        return parameter.type().elementCount() == 1 ? reshape(parameter, {})
                                                    : follow(op, parameter, r[op.input].shape());
    };
    const std::optional<Expr> scale = moved(r[dequantize->scale]);
    const std::optional<Expr> zeroPoint = moved(r[dequantize->zeroPoint]);
    if (!scale || !zeroPoint) {
        return std::nullopt;
    }
    Movement onIntegers = op;
    onIntegers.input = dequantize->input;
    if constexpr (std::same_as<Movement, PadOp>) {
        if (r[op.fill].uniformValue() != 0 || zeroPoint->rank() != 0) {
            return std::nullopt;
        }
        onIntegers.fill = *zeroPoint;
    }
    return r.add(DequantizeOp{r.add(onIntegers), *scale, *zeroPoint});
}

} // namespace

Rules storedWeightRules() {
    return {
        {"gather-stored-weights", Exact, moveBeforeDequantize<GatherOp>, RuleKind::Required},
        {"pad-stored-weights", Exact, moveBeforeDequantize<PadOp>, RuleKind::Required},
        {"reshape-stored-weights", Exact, moveBeforeDequantize<ReshapeOp>, RuleKind::Required},
        {"slice-stored-weights", Exact, moveBeforeDequantize<SliceOp>, RuleKind::Required},
        {"transpose-stored-weights", Exact, moveBeforeDequantize<TransposeOp>, RuleKind::Required},
    };
}

} // namespace circlet::passes
