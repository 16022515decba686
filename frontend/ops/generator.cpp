// Ops that make a tensor from attributes and sizes.
#include "frontend/catalog/importers.h"
#include "frontend/graph/sizes.h"
#include "frontend/interface/onnx_types.h"
#include "frontend/ops/precision.h"
#include "ir/analysis/value_range.h"
#include "ir/ops/sizes.h"

namespace circlet::frontend {
namespace {

Results importConstant(OnnxNode& node) {
    Builder& b = node.builder();
    if (node.has("value_float")) {
        return b.scalar(DType::F32, node.real("value_float"));
    }
    if (node.has("value_floats")) {
        return b.reals(DType::F32, node.reals("value_floats"));
    }
    if (node.has("value_int")) {
        return b.size(DType::I64, node.integer("value_int"));
    }
    if (node.has("value_ints")) {
        return b.integers(DType::I64, node.integers("value_ints"));
    }
    if (node.has("value_string") || node.has("value_strings")) {
        fail(Reason::UnsupportedType, "strings are not supported");
    }
    return b.constant(node.tensor(node.has("sparse_value") ? "sparse_value" : "value"));
}

Results importConstantOfShape(OnnxNode& node) {
    Builder& b = node.builder();
    const Expr value =
        node.has("value") ? b.constant(node.tensor("value").reshaped({})) : b.scalar(DType::F32, 0);
    return broadcastTo(value, node.sizesInput(0));
}

Results importEyeLike(OnnxNode& node) {
    const Type like = node.input(0).type();
    require(like.rank() == 2, "expected a matrix, not {}", like);
    Builder& b = node.builder();
    const Dim shift = clamp(Dim(node.integer("k", 0)), -limits::kDim, limits::kDim);
    const Expr rows = unsqueeze(iota(b, DType::I32, like.shape[0]), 1);
    const Expr distances = iota(b, DType::I32, like.shape[1]) - rows;
    return cast(equal(distances, shift), toDType(node.integer("dtype", toOnnxType(like.dtype))));
}

/// `ceil((limit - start) / delta)` in f32, as if no step of it rounded. PyTorch and onnxruntime
/// count in f64, so 3 * 0.1 lies beyond three steps of 0.1, though their f32 quotient is 3.
Expr exactSteps(const Expr& start, const Expr& limit, const Expr& delta) {
    const Expr step = abs(delta);
    const Expr first = start * sign(delta);
    const Expr last = limit * sign(delta);
    // The remainder of two positive floats is exact. It leaves whole steps, which can be rounded.
    const auto remainder = [&](const Expr& x) { return flooredRemainder(abs(x), step) * sign(x); };
    const Expr atFirst = remainder(first);
    const Expr atLast = remainder(last);
    const Expr whole = round(((last - first) - (atLast - atFirst)) / step);
    // On the two sides of zero, the remainders can add up to more than a step.
    const Expr spillsOver = less(step - maximum(atLast, -atFirst), minimum(atLast, -atFirst));
    return whole + cast(less(atFirst, atLast), DType::F32) + cast(spillsOver, DType::F32);
}

Expr realSteps(const Expr& start, const Expr& limit, const Expr& delta) {
    const auto quotientIn = [&](DType dtype) {
        return unary(UnaryKind::Ceil,
                     (cast(limit, dtype) - cast(start, dtype)) / cast(delta, dtype));
    };
    if (delta.dtype() == DType::F64 || (start.constant() && limit.constant() && delta.constant())) {
        return quotientIn(DType::F64);
    }
    const bool isExact = start.uniformValue() == 0 && delta.uniformValue() == 1;
    return isExact ? quotientIn(DType::F32)
                   : exactSteps(widened(start), widened(limit), widened(delta));
}

/// The distance between two integers may not fit their type.
Expr integerSteps(const Expr& start, const Expr& limit, const Expr& delta) {
    const bool fits = exactIntegers(delta.dtype()).contains(valueRange(limit) - valueRange(start));
    const DType dtype = fits ? delta.dtype() : DType::I64;
    const Expr distance = cast(limit, dtype) - cast(start, dtype);
    return -flooredQuotient(-distance, cast(delta, dtype));
}

Dim rangeLength(const Expr& start, const Expr& limit, const Expr& delta) {
    require(delta.uniformValue() != 0, "the step is 0");
    const auto knownStart = start.contents();
    const auto knownLimit = limit.contents();
    const auto knownDelta = delta.contents();
    if (knownStart && knownLimit && knownDelta) {
        return max(ceilDiv(knownLimit->front() - knownStart->front(), knownDelta->front()), 0);
    }
    const Expr steps =
        isFloat(delta.dtype()) ? realSteps(start, limit, delta) : integerSteps(start, limit, delta);
    // Far below zero, a count would wrap around in i32.
    return sizesOf(cast(maximum(steps, 0), DType::I32), {0, limits::kDim}).front();
}

Results importRange(OnnxNode& node) {
    node.ignore("stash_type"); // 16-bit floats are computed in f32 anyway.
    const Expr start = reshape(node.input(0), {});
    const Expr delta = reshape(node.input(2), {});
    const Dim length = rangeLength(start, reshape(node.input(1), {}), delta);
    const DType dtype = isFloat(start.dtype()) ? widened(start).dtype() : start.dtype();
    const Expr offsets = iota(node.builder(), dtype, length) * cast(delta, dtype);
    return cast(offsets + cast(start, dtype), start.dtype());
}

} // namespace

Importers generatorImporters() {
    return {
        limited({"Constant", 1, importConstant}, "No strings."),
        {"ConstantOfShape", 9, importConstantOfShape},
        {"EyeLike", 9, importEyeLike},
        {"Range", 11, importRange},
    };
}

} // namespace circlet::frontend
