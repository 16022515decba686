// The ways into and out of quantised types that remain once integer kernels are chosen.
#include "checkers/obstacle.h"
#include "ir/ops/network.h"
#include "ir/ops/quantization.h"
#include "ir/ops/structure.h"
#include "passes/non_finite/magnitude.h"
#include "passes/quantize/quantize.h"

#include <algorithm>

namespace circlet::passes {
namespace {

std::optional<Quantization> perTensorParameters(const Expr& scale, const Expr& zeroPoint) {
    const auto type = QuantizedType::of(scale, zeroPoint);
    return type ? std::optional(type->quantization()) : std::nullopt;
}

/// The quantised values that Quantize gives, still as floats.
Expr quantizedValues(const QuantizeOp& op, Rewriter& r) {
    const Expr values = round(r[op.input] / r[op.scale]);
    const Interval range = exactIntegers(r[op.zeroPoint].dtype());
    return clamp(values + cast(r[op.zeroPoint], values.dtype()), static_cast<double>(range.lo),
                 static_cast<double>(range.hi));
}

Expr realValues(const Expr& values, const Expr& scale, const Expr& zeroPoint) {
    const Expr widened = cast(values, scale.dtype());
    return (widened - cast(zeroPoint, scale.dtype())) * scale;
}

/// The runtime's QUANTIZE. It converts `x / scale` to i32 before it saturates, so a value that may
/// be too large for that is clamped first.
Expr quantizedByKernel(const Expr& x, DType dtype, const Quantization& quantization) {
    constexpr double kSafeValues = 0x1p30;
    const double limit = kSafeValues * quantization.scales.front();
    // Far below zero it gets the least i32, which only a negative zero point wraps around.
    const double least = quantization.zeroPoints.front() < 0 ? -limit : -kInfinity;
    const Expr safe = magnitudeBound(x) <= limit ? x : clamp(x, least, limit);
    return x.builder().add(CastOp{.input = safe, .dtype = dtype, .quantization = quantization});
}

/// Removes a Reinterpret after a Quantize. The runtime rounds ties away from zero, not to even.
Outcome useQuantizeKernel(const ReinterpretOp& op, Rewriter& r) {
    const auto* quantize = r[op.input].producer<QuantizeOp>();
    if (!quantize ||
        perTensorParameters(r[quantize->scale], r[quantize->zeroPoint]) != op.quantization ||
        r[quantize->input].shape() != r.type().shape) {
        return std::nullopt;
    }
    const Expr result = quantizedByKernel(r[quantize->input], r.type().dtype, op.quantization);
    return r.accepts(result) ? Outcome(result) : std::nullopt;
}

/// Whether the integers are stored quantised already: they are weights, or a kernel's result.
bool needsNoReinterpret(const Expr& x) {
    if (!picksElements(x.op())) {
        return !x.producer<ReinterpretOp>();
    }
    return std::ranges::all_of(dataOperandsOf(x.op()),
                               [&](Value data) { return needsNoReinterpret(x.operand(data)); });
}

/// Removes a Dequantize of what is stored quantised already. Exact.
Outcome useDequantizeKernel(const DequantizeOp& op, Rewriter& r) {
    const Expr integers = r[op.input];
    if (integers.shape() != r.type().shape) {
        return std::nullopt;
    }
    // With several scales, the kernel only widens the weights and centres them if it can.
    const auto whole = perTensorParameters(r[op.scale], r[op.zeroPoint]);
    const auto centred = perTensorParameters(r.scalar(DType::F32, 1), r[op.zeroPoint]);
    const Quantization plain{.scales = {1}, .zeroPoints = {0}};
    const Expr stored = asQuantized(integers, whole.value_or(centred.value_or(plain)), r);
    const Expr widened = cast(stored, r.type().dtype);
    if (!needsNoReinterpret(stored) || !r.accepts(widened)) {
        return std::nullopt;
    }
    if (whole) {
        return widened;
    }
    return centred ? widened * r[op.scale] : realValues(widened, r[op.scale], r[op.zeroPoint]);
}

bool movesResultOfQuantize(const Expr& x) {
    if (x.op().traits().movedOperands != 1) {
        return false;
    }
    const Expr data = x.operand(x.op().operands().front());
    return data.producer<QuantizeOp>() || movesResultOfQuantize(data);
}

/// Moves a Dequantize towards its Quantize, past what the layout has put between them. Exact.
Outcome dequantizeFirst(const DequantizeOp& op, Rewriter& r) {
    const Expr integers = r[op.input];
    if (!movesResultOfQuantize(integers) || r[op.scale].type().elementCount() != 1 ||
        r[op.zeroPoint].type().elementCount() != 1) {
        return std::nullopt;
    }
    return r.add(*withConvertedData(integers, [&](const Expr& data) {
        const Shape single(data.rank(), 1);
        const Expr scale = reshape(r[op.scale], single);
        return r.add(DequantizeOp{data, scale, reshape(r[op.zeroPoint], single)});
    }));
}

/// A layer's result varies in its last bits with the order of its sum. So a value halfway between
/// two quantised ones may round either way on any runtime, and the rule for ties does not matter.
bool isLayerResult(const Expr& x) {
    const auto* clamp = x.producer<ClampOp>();
    return clamp ? isLayerResult(x.operand(clamp->input))
                 : x.producer<ConvOp>() || x.producer<DenseOp>();
}

/// Removes a Quantize and a Dequantize after a layer. The runtime rounds ties away from zero.
Outcome roundByKernels(const DequantizeOp& op, Rewriter& r) {
    const auto* quantize = r[op.input].producer<QuantizeOp>();
    auto parameters = perTensorParameters(r[op.scale], r[op.zeroPoint]);
    if (!quantize || !parameters || !isLayerResult(r[quantize->input]) ||
        parameters != perTensorParameters(r[quantize->scale], r[quantize->zeroPoint]) ||
        r[quantize->input].shape() != r.type().shape) {
        return std::nullopt;
    }
    // The dtype matters only on a target that lacks the model's own.
    const DType own = r[op.input].dtype();
    const bool staysOwn = byteWidth(own) > 1 || r.target().schemeFor(own);
    const DType dtype = staysOwn ? own : r.target().schemes.front().activation;
    parameters->zeroPoints.front() += exactIntegers(dtype).lo - exactIntegers(own).lo;
    const Expr stored = quantizedByKernel(r[quantize->input], dtype, *parameters);
    const Expr rounded = cast(stored, r.type().dtype);
    return r.accepts(stored) && r.accepts(rounded) ? Outcome(rounded) : std::nullopt;
}

/// Removes a Dequantize straight after a Quantize, without going through integers. Exact.
Outcome roundInFloats(const DequantizeOp& op, Rewriter& r) {
    const auto* quantize = r[op.input].producer<QuantizeOp>();
    if (!quantize) {
        return std::nullopt;
    }
    const auto zero = r[op.zeroPoint].uniformValue();
    const bool cancels = zero && zero == r[quantize->zeroPoint].uniformValue() &&
                         r[quantize->input].shape() == r.type().shape;
    if (!cancels) {
        return realValues(quantizedValues(*quantize, r), r[op.scale], r[op.zeroPoint]);
    }
    const Interval range = exactIntegers(r[op.input].dtype());
    const Expr values =
        clamp(round(r[quantize->input] / r[quantize->scale]), static_cast<double>(range.lo) - *zero,
              static_cast<double>(range.hi) - *zero);
    return cast(values, r.type().dtype) * r[op.scale];
}

Outcome expandQuantize(const QuantizeOp& op, Rewriter& r) {
    return cast(quantizedValues(op, r), r.type().dtype);
}

Outcome expandDequantize(const DequantizeOp& op, Rewriter& r) {
    return realValues(r[op.input], r[op.scale], r[op.zeroPoint]);
}

/// No kernel changes a tensor's parameters alone, so this goes through the real values, which
/// round back to the same integers.
Outcome expandReinterpret(const ReinterpretOp& op, Rewriter& r) {
    const auto scaleOf = [](const Quantization& quantization) {
        return static_cast<double>(quantization.scales.front());
    };
    const Expr x = r[op.input];
    const Quantization& from = x.type().quantization;
    Expr values = cast(x, DType::F32);
    if (from) {
        const Interval range = exactIntegers(x.dtype());
        values = clamp(round(values / scaleOf(from)) + from.zeroPoints.front(),
                       static_cast<double>(range.lo), static_cast<double>(range.hi));
    }
    if (!op.quantization) {
        return cast(values, x.dtype());
    }
    const Expr real = (values - op.quantization.zeroPoints.front()) * scaleOf(op.quantization);
    return r.add(CastOp{.input = real, .dtype = x.dtype(), .quantization = op.quantization});
}

/// Removes a Reinterpret of another, also across ops that pick elements. Exact.
Outcome mergeReinterprets(const ReinterpretOp& op, Rewriter& r) {
    if (!op.quantization || !picksElements(r[op.input].op())) {
        return op.fold(r);
    }
    const Expr moved = asQuantized(r[op.input], op.quantization, r);
    return moved.producer<ReinterpretOp>() ? std::nullopt : Outcome(moved);
}

} // namespace

Rules reinterpretRules() {
    return {{"merge-reinterprets", Exact, mergeReinterprets, RuleKind::Required}};
}

Rules conversionRules() {
    return concatenated(
        reinterpretRules(),
        {
            {"use-quantize-kernel", Rounds, useQuantizeKernel, RuleKind::Required},
            {"use-dequantize-kernel", Exact, useDequantizeKernel, RuleKind::Required},
            {"dequantize-first", Exact, dequantizeFirst, RuleKind::Required},
            {"round-by-kernels", Rounds, roundByKernels},
            {"round-in-floats", Exact, roundInFloats, RuleKind::Required},
        });
}

Rules quantizationRemedies() {
    return {
        {"expand-quantize", Exact, expandQuantize, {Obstacle::NoKernel}},
        {"expand-dequantize", Exact, expandDequantize, {Obstacle::NoKernel}},
        {"expand-reinterpret", Exact, expandReinterpret, {Obstacle::NoKernel}},
    };
}

} // namespace circlet::passes
