// Forms of integer kernels, for a runtime that has a slow one.
#include "ir/ops/ops.h"
#include "passes/forms/forms.h"
#include "passes/quantize/quantized_type.h"

#include <algorithm>
#include <cmath>

namespace circlet::passes {
namespace {

constexpr double kByteSteps = 255;

QuantizedType bytesUpTo(DType dtype, double greatest) {
    return QuantizedType::covering({0, greatest}, {.activation = dtype});
}

Expr positiveConstant(DType dtype, double value, Builder& b) {
    return quantizedConstant(b.scalar(DType::F32, value), bytesUpTo(dtype, value));
}

/// The sum saturates at 0 and 1, which clamps the gate. That is one rounding more.
Outcome hardSwishByProducts(const UnaryOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    if (op.kind != UnaryKind::HardSwish || !op.quantization || byteWidth(x.dtype()) != 1) {
        return std::nullopt;
    }
    // Half a step of the gate, times the 3 at which it saturates, must stay within half a step.
    if (3 / kByteSteps > op.quantization.scales.front()) {
        return std::nullopt;
    }
    QuantizedType sixths = QuantizedType::of(x);
    sixths.scale /= 6;
    const auto apply = [&](BinaryKind kind, Value lhs, Value rhs, const Quantization& result) {
        return r.add(BinaryOp{kind, lhs, rhs, Activation::None, result});
    };
    const Expr sixth =
        apply(BinaryKind::Mul, x, positiveConstant(x.dtype(), 1.0 / 6, r), sixths.quantization());
    const Expr gate = apply(BinaryKind::Add, sixth, positiveConstant(x.dtype(), 0.5, r),
                            bytesUpTo(x.dtype(), 1).quantization());
    return apply(BinaryKind::Mul, x, gate, op.quantization);
}

/// Takes a depthwise convolution whose equal weights average the whole image.
Outcome averageByMean(const ConvOp& op, Rewriter& r) {
    constexpr double kTolerance = 1e-6;
    const Expr x = r[op.input];
    const Expr weight = r[op.weight];
    if (!op.depthwise || !op.quantization || op.activation != Activation::None || x.rank() != 4 ||
        weight.type().quantization.isPerChannel() ||
        withElement(x.shape(), 0, 1) != weight.shape() ||
        r.type().shape != Shape{x.dim(0), 1, 1, x.dim(3)} || op.padBefore != Dims{0, 0} ||
        op.padAfter != Dims{0, 0} || op.dilations != Ints{1, 1}) {
        return std::nullopt;
    }
    const auto rawValuesOf = [](const Expr& stored) {
        const auto* constant = stored.producer<ConstOp>();
        return constant ? constant->value.reals() : std::vector{std::nan("")};
    };
    const QuantizedType type = QuantizedType::of(weight);
    const double unit = static_cast<double>((x.dim(1) * x.dim(2)).value()) * type.scale;
    const auto averages = [&](double raw) {
        return std::abs(((raw - static_cast<double>(type.zeroPoint)) * unit) - 1) < kTolerance;
    };
    const auto isZero = [](double raw) { return raw == 0; };
    if (!std::ranges::all_of(rawValuesOf(weight), averages) ||
        (op.bias && !std::ranges::all_of(rawValuesOf(r[op.bias]), isZero))) {
        return std::nullopt;
    }
    return r.add(ReduceOp{ReduceKind::Mean, x, Axes{{1, 2}}, op.quantization});
}

} // namespace

Rules integerForms() {
    return {
        {"hard-swish-by-products", Rounds, hardSwishByProducts},
        {"average-by-mean", Rounds, averageByMean},
    };
}

} // namespace circlet::passes
