// Products of 8-bit integers that are not quantised again. No runtime has a kernel that gives the
// i32 sums, so they are taken in f32, in parts that are short enough to be exact.
#include "frontend/ops/image/window.h"
#include "frontend/ops/quantized/quantization.h"

#include <algorithm>
#include <functional>

namespace circlet::frontend {
namespace {

/// How far an element can lie from its zero point.
std::int64_t greatestMagnitude(const Quantized& x) {
    require(isInteger(x.integers.dtype()) && byteWidth(x.integers.dtype()) == 1,
            "expected 8-bit integers, not {}", x.integers.type());
    const Interval elements = exactIntegers(x.integers.dtype());
    const Constant* known = x.zeroPoint.constant();
    const Interval difference = elements - (known ? known->integerRange() : elements);
    return std::max(-difference.lo, difference.hi);
}

/// How many products f32 can add up exactly.
std::int64_t exactTerms(const Quantized& a, const Quantized& b) {
    return exactIntegers(DType::F32).hi / (greatestMagnitude(a) * greatestMagnitude(b));
}

/// Adds up `part(begin, size)` in i32, over even parts of `length` that have at most `longest`.
Expr sumOfParts(std::int64_t length, std::int64_t longest,
                const std::function<Expr(std::int64_t, std::int64_t)>& part) {
    const std::int64_t count = std::max<std::int64_t>((length + longest - 1) / longest, 1);
    const auto term = [&](std::int64_t index) {
        const std::int64_t begin = length * index / count;
        return cast(part(begin, (length * (index + 1) / count) - begin), DType::I32);
    };
    Expr sum = term(0);
    for (std::int64_t index = 1; index < count; ++index) {
        sum = sum + term(index);
    }
    return sum;
}

/// For an inner size that is known only at run time: the parts lie along a new batch axis.
Expr batchedParts(const Expr& a, const Expr& b, std::int64_t longest) {
    const Dim count = ceilDiv(a.dim(-1), longest);
    const auto inParts = [&](const Expr& x) {
        const int last = x.rank() - 1;
        const Dims none(x.rank(), 0);
        const Expr padded = pad(x, none, withElement(none, last, count * longest - x.dim(last)), 0);
        return moveAxis(
            reshape(padded, concatenated(withoutElement(x.shape(), last), {count, longest})), -2,
            -3);
    };
    const Expr rows = inParts(a);
    const Expr columns = moveAxis(inParts(moveAxis(b, -2, -1)), -1, -2);
    return squeeze(reduce(ReduceKind::Sum, cast(matmul(rows, columns), DType::I32), {-3}), -3);
}

Results importMatMulInteger(OnnxNode& node) {
    const Quantized a = quantizedInput(node, 0, std::nullopt, 2, -2);
    const Quantized b = quantizedInput(node, 1, std::nullopt, 3);
    const std::int64_t longest = exactTerms(a, b);
    const Expr rows = a.reals();
    const Expr columns = b.reals();
    require(rows.rank() > 0 && columns.rank() > 0, "cannot multiply scalars as matrices");
    const int innerAxis = std::max(columns.rank() - 2, 0);
    require(!provablyDifferent(rows.dim(-1), columns.dim(innerAxis)), "the inner sizes differ");
    const Dim inner = rows.dim(-1).isStatic() ? rows.dim(-1) : columns.dim(innerAxis);
    if (inner.isStatic()) {
        return sumOfParts(inner.value(), longest, [&](std::int64_t begin, std::int64_t size) {
            const Expr left = slice(rows, -1, begin, size);
            return matmul(left, slice(columns, innerAxis, begin, size));
        });
    }
    if (rows.rank() == 1 || columns.rank() == 1) {
        fail(Reason::DynamicShape, "a vector operand needs a static length");
    }
    return batchedParts(rows, columns, longest);
}

Results importConvInteger(OnnxNode& node) {
    const Quantized x = quantizedInput(node, 0, std::nullopt, 2, 1);
    const Quantized w = quantizedInput(node, 1, std::nullopt, 3, 0);
    const Expr image = channelsLast(x.reals());
    const Expr weight = channelsLast(w.reals());
    if (!weight.type().isStatic()) {
        fail(Reason::DynamicShape, "the weights need a static shape");
    }
    const std::int64_t taps = product(subrange(weight.shape(), 1, weight.rank() - 1)).value();
    const std::int64_t longest = exactTerms(x, w);
    const std::int64_t groups = node.integer("group", 1);
    require(taps > 0 && groups > 0, "the window and the number of groups must be positive");
    if (taps > longest) {
        fail(Reason::UnsupportedAttribute,
             "a window of {} elements cannot be summed exactly; the limit is {}", taps, longest);
    }

    const Shape pixels = withoutElement(image.shape(), image.rank() - 1);
    const Expr grouped = reshape(image, concatenated(pixels, {groups, weight.dim(-1)}));
    const auto part = [&](std::int64_t begin, std::int64_t size) {
        const Expr channels =
            reshape(slice(grouped, -1, begin, size), concatenated(pixels, {groups * size}));
        return convolveChannelsLast(node, channels, slice(weight, -1, begin, size));
    };
    return channelsFirst(sumOfParts(weight.dim(-1).value(), longest / taps, part));
}

Results importMatMulIntegerToFloat(OnnxNode& node) {
    const Expr a = quantizedInput(node, 0, std::nullopt, 4, -2).reals();
    const Expr sums = matmul(a, quantizedInput(node, 1, std::nullopt, 5).reals());
    // Fusions leave the two scales in either order, so both broadcast against the result.
    const Expr scale = node.input(2) * node.input(3);
    const Expr y = cast(sums * cast(scale, DType::F32), scale.dtype());
    return node.hasInput(6) ? y + node.input(6) : y;
}

Results importDynamicQuantizeMatMul(OnnxNode& node) {
    const Expr a = quantizeDynamically(node.input(0)).reals();
    const Expr y = matmul(a, quantizedInput(node, 1, 2, 3).reals());
    return node.hasInput(4) ? y + node.input(4) : y;
}

} // namespace

Importers integerProductImporters() {
    return {
        {"ConvInteger", 10, importConvInteger},
        {"MatMulInteger", 10, importMatMulInteger},
        {"DynamicQuantizeMatMul", 1, importDynamicQuantizeMatMul, kMicrosoftDomain},
        {"MatMulIntegerToFloat", 1, importMatMulIntegerToFloat, kMicrosoftDomain},
    };
}

} // namespace circlet::frontend
