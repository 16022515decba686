#include "passes/quantize/quantized_type.h"

#include "ir/ops/quantization.h"

#include <algorithm>
#include <climits>
#include <cmath>

namespace circlet::passes {
namespace {

/// Kernels multiply scales and take their reciprocals in f32, which these leave room for.
constexpr double kLeastScale = 0x1p-100;
constexpr double kGreatestScale = 0x1p100;
/// No runtime quantises activations to more.
constexpr int kMaxBytes = 2;

Expr quantizedValues(const Expr& reals, const QuantizedType& type) {
    Builder& b = reals.builder();
    return b.add(
        QuantizeOp{reals, b.scalar(reals.dtype(), type.scale), b.size(type.dtype, type.zeroPoint)});
}

} // namespace

QuantizedType QuantizedType::of(const Expr& quantized) {
    const Quantization& quantization = quantized.type().quantization;
    return {quantized.dtype(), quantization.scales.front(), quantization.zeroPoints.front()};
}

std::optional<QuantizedType> QuantizedType::of(const Expr& scale, const Expr& zeroPoint) {
    return of(scale.graph(), scale.definition(), zeroPoint.definition());
}

std::optional<QuantizedType> QuantizedType::of(const GraphView& graph, Value scale,
                                               Value zeroPoint) {
    const double step = graph.uniformValue(scale).value_or(0);
    const auto zero = graph.uniformValue(zeroPoint);
    const DType dtype = graph.type(zeroPoint).dtype;
    const bool isUsable = step >= kLeastScale && step <= kGreatestScale;
    if (!zero || !isUsable || byteWidth(dtype) > kMaxBytes) {
        return std::nullopt;
    }
    return {{dtype, static_cast<float>(step), static_cast<std::int64_t>(*zero)}};
}

QuantizedType QuantizedType::covering(RealRange range, const checkers::QuantizationScheme& scheme) {
    const Interval stored = exactIntegers(scheme.activation);
    const double lo = std::min(range.lo, 0.0);
    const double hi = std::max({range.hi, lo + kLeastScale, 0.0});
    if (scheme.symmetric) {
        const double scale = std::max(-lo, hi) / static_cast<double>(stored.hi);
        return {scheme.activation, static_cast<float>(scale), 0};
    }
    const double scale = (hi - lo) / static_cast<double>(stored.hi - stored.lo);
    return {scheme.activation, static_cast<float>(scale), stored.lo + std::llround(-lo / scale)};
}

std::int64_t QuantizedType::quantize(double real) const {
    const RealRange range = reals();
    return std::llround(std::clamp(real, range.lo, range.hi) / scale) + zeroPoint;
}

RealRange QuantizedType::reals() const {
    const Interval stored = exactIntegers(dtype);
    return {static_cast<double>(stored.lo - zeroPoint) * scale,
            static_cast<double>(stored.hi - zeroPoint) * scale};
}

std::optional<QuantizedType> QuantizedType::restatedAs(DType other) const {
    const int extraBits = CHAR_BIT * (byteWidth(other) - byteWidth(dtype));
    if (extraBits < 0) {
        return std::nullopt;
    }
    if (extraBits == 0) {
        return {{other, scale, zeroPoint + exactIntegers(other).lo - exactIntegers(dtype).lo}};
    }
    // One bit goes to centring the values on 0, and the others make the steps finer.
    return {{other, std::ldexp(scale, 1 - extraBits), 0}};
}

std::vector<QuantizedType> resultTypesFor(const QuantizationTrait& trait, const QuantizedType& data,
                                          const QuantizedType& wanted,
                                          const checkers::QuantizationScheme& scheme) {
    if (trait.kind != QuantizationTrait::FixedRange) {
        return {trait.rescales() ? wanted : data};
    }
    // Most kernels leave out the range's upper end, which makes their scale a power of two.
    const auto whole = QuantizedType::covering(trait.range, scheme);
    auto open = whole;
    open.scale = std::exp2(std::round(std::log2(whole.scale)));
    if (!scheme.symmetric) {
        open.zeroPoint = exactIntegers(open.dtype).lo - std::llround(trait.range.lo / open.scale);
    }
    return {wanted, open, whole};
}

RealRange extremesOf(const Expr& constant) {
    RealRange range;
    for (const double value : constant.constant()->reals()) {
        range = std::isnan(value) ? kAllReals
                                  : RealRange{std::min(range.lo, value), std::max(range.hi, value)};
    }
    return range;
}

std::optional<Expr> realConstant(const Expr& x) {
    const auto* op = x.producer<DequantizeOp>();
    if (!op || !x.operand(op->input).constant()) {
        return x.constant() ? std::optional(x) : std::nullopt;
    }
    const Expr widened = cast(x.operand(op->input), x.dtype());
    const Expr reals = (widened - cast(x.operand(op->zeroPoint), x.dtype())) * x.operand(op->scale);
    return reals.constant() ? std::optional(reals) : std::nullopt;
}

Expr quantizedConstant(const Expr& reals, const QuantizedType& type) {
    return reals.builder().add(ReinterpretOp{quantizedValues(reals, type), type.quantization()});
}

Expr roundedConstant(const Expr& reals, const QuantizedType& type) {
    const Expr widened = cast(quantizedValues(reals, type), reals.dtype());
    return (widened - type.zeroPoint) * double{type.scale};
}

} // namespace circlet::passes
