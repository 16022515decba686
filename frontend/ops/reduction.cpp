// Reductions along axes.
#include "frontend/catalog/importers.h"

namespace circlet::frontend {
namespace {

/// Reduces `x` over `axes`, which stay with size 1.
using Reducer = Expr (*)(const Expr& x, const Ints& axes);

template <ReduceKind Kind>
Expr plain(const Expr& x, const Ints& axes) {
    if (x.dtype() == DType::Bool && (Kind == ReduceKind::Max || Kind == ReduceKind::Min)) {
        return reduce(Kind == ReduceKind::Max ? ReduceKind::Any : ReduceKind::All, x, axes);
    }
    return reduce(Kind, x, axes);
}

Expr sumOfSquares(const Expr& x, const Ints& axes) {
    return reduce(ReduceKind::Sum, x * x, axes);
}

Expr l1Norm(const Expr& x, const Ints& axes) {
    return reduce(ReduceKind::Sum, abs(x), axes);
}

/// The root, rounded down. An estimate in f32 is corrected by what its square misses, which is
/// small and so exact even where the squares wrap around.
Expr integerL2Norm(const Expr& x, const Ints& axes) {
    const Expr squares = sumOfSquares(cast(x, DType::I64), axes);
    const Expr estimate = round(sqrt(sumOfSquares(cast(x, DType::F32), axes)));
    const Expr rough = cast(estimate, DType::I64);
    const Expr missed = cast(squares - rough * rough, DType::F32);
    const Expr near = rough + cast(round(missed / maximum(estimate * 2, 1)), DType::I64);
    return cast(near - cast(less(squares - near * near, 0), DType::I64), x.dtype());
}

Expr l2Norm(const Expr& x, const Ints& axes) {
    return isFloat(x.dtype()) ? sqrt(sumOfSquares(x, axes)) : integerL2Norm(x, axes);
}

Expr logSum(const Expr& x, const Ints& axes) {
    if (isFloat(x.dtype())) {
        return log(reduce(ReduceKind::Sum, x, axes));
    }
    const Expr sum = reduce(ReduceKind::Sum, cast(x, DType::I64), axes);
    return cast(log(cast(sum, DType::F32)), x.dtype());
}

/// Only the distances from the peak pass through f32. The result is rounded towards zero.
Expr integerLogSumExp(const Expr& x, const Ints& axes) {
    const Expr peak = cast(reduce(ReduceKind::Max, x, axes), DType::I64);
    // A distance that wraps around is still a long one.
    const Expr distances = abs(cast(peak - cast(x, DType::I64), DType::F32));
    const Expr excess = log(reduce(ReduceKind::Sum, exp(-distances), axes));
    const Expr below = peak + cast(excess, DType::I64);
    const Expr roundsUp = logicalAnd(less(below, 0), less(0, excess));
    return cast(below + cast(roundsUp, DType::I64), x.dtype());
}

Expr logSumExp(const Expr& x, const Ints& axes) {
    if (!isFloat(x.dtype())) {
        return integerLogSumExp(x, axes);
    }
    // The peak keeps exp from overflowing; it must be finite, or the difference would be NaN.
    constexpr double kLargest = std::numeric_limits<float>::max();
    const Expr peak = clamp(reduce(ReduceKind::Max, x, axes), -kLargest, kLargest);
    return log(reduce(ReduceKind::Sum, exp(x - peak), axes)) + peak;
}

template <Reducer Reduce, std::int64_t AxesInputSince = 18>
Results importReduce(OnnxNode& node) {
    const Expr x = node.input(0);
    Ints axes = node.listOperand("axes", 1, AxesInputSince).value_or(Ints{});
    if (!node.flag("noop_with_empty_axes") && axes.empty()) {
        axes = range(0, x.rank());
    }
    for (std::int64_t& axis : axes) {
        axis = normalizeAxis(axis, x.rank());
    }
    const Expr result = Reduce(x, axes);
    if (node.flag("keepdims", true)) {
        return result;
    }
    Shape kept;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (!Axes(axes).contains(axis)) {
            kept.push_back(x.dim(axis));
        }
    }
    return reshape(result, kept);
}

template <bool Least>
Results importArgReduce(OnnxNode& node) {
    const Expr x = node.input(0);
    const int axis = node.axis("axis", x.rank(), 0);
    const auto firstIn = [&](const Expr& values) {
        return node.builder().add(ArgReduceOp{values, axis, Least, DType::I64});
    };
    const Expr position =
        node.flag("select_last_index") ? x.dim(axis) - 1 - firstIn(reverse(x, axis)) : firstIn(x);
    return node.flag("keepdims", true) ? unsqueeze(position, axis) : position;
}

constexpr std::string_view kConstantAxes = "The axes must be constants.";

} // namespace

Importers reductionImporters() {
    return {
        {"ArgMax", 1, importArgReduce<false>},
        {"ArgMin", 1, importArgReduce<true>},
        limited({"ReduceL1", 1, importReduce<l1Norm>}, kConstantAxes),
        limited({"ReduceL2", 1, importReduce<l2Norm>}, kConstantAxes),
        limited({"ReduceLogSum", 1, importReduce<logSum>}, kConstantAxes),
        limited({"ReduceLogSumExp", 1, importReduce<logSumExp>}, kConstantAxes),
        limited({"ReduceMax", 1, importReduce<plain<ReduceKind::Max>>}, kConstantAxes),
        limited({"ReduceMean", 1, importReduce<plain<ReduceKind::Mean>>}, kConstantAxes),
        limited({"ReduceMin", 1, importReduce<plain<ReduceKind::Min>>}, kConstantAxes),
        limited({"ReduceProd", 1, importReduce<plain<ReduceKind::Prod>>}, kConstantAxes),
        limited({"ReduceSum", 1, importReduce<plain<ReduceKind::Sum>, 13>}, kConstantAxes),
        limited({"ReduceSumSquare", 1, importReduce<sumOfSquares>}, kConstantAxes),
    };
}

} // namespace circlet::frontend
