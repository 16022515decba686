// Quantize(op(Dequantize(a), ...)) becomes the op on quantised types.
#include "checkers/obstacle.h"
#include "ir/ops/ops.h"
#include "passes/quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace circlet::passes {
namespace {

/// The factors by which a kernel's fixed-point arithmetic can rescale. Outside them, runtimes lose
/// precision, overflow or abort.
struct Rescaling {
    double least;
    double limit;

    bool allows(double factor) const { return factor >= least && factor < limit; }
};
constexpr Rescaling kLayerRescaling{0x1p-31, 1};
constexpr Rescaling kSumRescaling{0x1p-10, 0x1p8};
constexpr Rescaling kProductRescaling{0x1p-16, 1};

/// Kernels round twice, which shows as a bias if they rescale by nearly 1. Large weights avoid it.
constexpr float kAveragingWeight = 64;
/// A wider average stays in floats, since its weights would swell the file.
constexpr std::int64_t kMaxAveragedElements = 256;

double scaleOf(const Expr& x) {
    return x.type().quantization.scales.front();
}

/// The parameter of each channel, if it is a constant that varies along no other axis.
std::optional<std::vector<double>> perChannel(const Expr& parameter, const Expr& weight, int axis) {
    const Dim count = parameter.type().elementCount();
    if (!parameter.constant() || (count != 1 && parameter.dim(axis) != count)) {
        return std::nullopt;
    }
    std::vector<double> values = parameter.constant()->reals();
    values.resize(weight.dim(axis).value(), values.front());
    return values;
}

/// The most that the products can add to the sum of one channel.
double greatestProducts(const Expr& weight, int axis, std::int64_t channel) {
    const Constant& all = weight.producer<ConstOp>()->value;
    const Ints& zeroPoints = weight.type().quantization.zeroPoints;
    const Constant filter = all.sliced(withElement(Ints(weight.rank(), 0), axis, channel),
                                       withElement(all.shape(), axis, 1), Ints(weight.rank(), 1));
    std::int64_t sum = 0;
    for (const std::int64_t stored : filter.integers()) {
        sum += std::abs(stored - zeroPoints[channel % zeroPoints.size()]) * UINT8_MAX;
    }
    return static_cast<double>(sum);
}

class KernelMatcher {
public:
    KernelMatcher(Rewriter& r, Type wanted) : r_(r), wanted_(std::move(wanted)) {}

    /// `x` in the wanted quantised type, from an integer kernel.
    std::optional<Expr> compute(const Expr& x, Activation activation, int depth) {
        const bool bare = activation == Activation::None;
        if (const auto same = operand(x, depth);
            same && bare && same->type().quantization == wanted_.quantization) {
            return same;
        }
        if (depth == 0 || !r_.hasOneUse(x)) {
            return std::nullopt;
        }
        if (const auto* clamp = x.producer<ClampOp>()) {
            return bare ? clamped(*clamp, depth - 1) : std::nullopt;
        }
        if (x.producer<ConcatOp>()) {
            return accepted(onConvertedData(x, [&](const Expr& part) {
                const auto computed = compute(part, activation, depth - 1);
                return computed || !bare ? computed : rescaled(operand(part));
            }));
        }
        if (x.op().traits().movedOperands == 1) {
            return accepted(onConvertedData(
                x, [&](const Expr& data) { return compute(data, activation, depth - 1); }));
        }
        r_.nameAfter(x);
        const auto result = kernel(x, activation);
        return result && result->type().quantization == wanted_.quantization ? accepted(result)
                                                                             : std::nullopt;
    }

private:
    std::optional<Expr> accepted(const std::optional<Expr>& x) const {
        const auto rejection = x ? r_.rejectionOf(*x) : std::nullopt;
        // A convolution that outgrows its kernel is split later, still in integers.
        const bool stays =
            !rejection ||
            (describe(rejection->obstacle).reason == Reason::KernelLimit && x->producer<ConvOp>());
        return stays ? x : std::nullopt;
    }

    double wantedScale() const { return wanted_.quantization.scales.front(); }

    /// The quantised tensor whose real values `x` holds. For a maximum, minus infinity is as good
    /// as the least integer.
    std::optional<Expr> operand(const Expr& x, int depth = kMaxDepth, bool forMaximum = false) {
        if (const auto* op = x.producer<DequantizeOp>()) {
            const Expr integers = r_[op->input];
            const auto parameters = perTensorParameters(r_[op->scale], r_[op->zeroPoint]);
            const bool fits =
                parameters && integers.dtype() == wanted_.dtype && integers.shape() == x.shape();
            return fits ? std::optional(asQuantized(integers, *parameters, r_)) : std::nullopt;
        }
        if (depth == 0) {
            return std::nullopt;
        }
        if (const auto* op = x.producer<PadOp>()) {
            return accepted(padded(*op, depth - 1, forMaximum));
        }
        const bool pools = x.producer<PoolOp>() && picksElements(x.op());
        if (!pools && x.op().traits().movedOperands != 1) {
            return std::nullopt;
        }
        return accepted(onConvertedData(
            x, [&](const Expr& data) { return operand(data, depth - 1, forMaximum || pools); }));
    }

    std::optional<Expr> padded(const PadOp& op, int depth, bool forMaximum) {
        const auto input = operand(r_[op.input], depth, forMaximum);
        const auto fill = r_[op.fill].uniformValue();
        if (!input || (fill != 0 && !(forMaximum && fill == -kInfinity))) {
            return std::nullopt;
        }
        const Quantization& quantization = input->type().quantization;
        const Expr stored = fill == 0 ? r_.size(wanted_.dtype, quantization.zeroPoints.front())
                                      : r_.least(wanted_.dtype);
        return pad(*input, op.before, op.after, asQuantized(stored, quantization, r_));
    }

    /// A quantised tensor under the wanted parameters.
    std::optional<Expr> rescaled(const std::optional<Expr>& x) {
        const auto real = x ? accepted(cast(*x, DType::F32)) : std::nullopt;
        if (!real) {
            return std::nullopt;
        }
        return accepted(r_.add(
            CastOp{.input = *real, .dtype = wanted_.dtype, .quantization = wanted_.quantization}));
    }

    /// Saturation does the clamp's work, or else the kernel's own activation does.
    std::optional<Expr> clamped(const ClampOp& clamp, int depth) {
        const auto stored = [&](double real) {
            return std::round(real / wantedScale()) +
                   static_cast<double>(wanted_.quantization.zeroPoints.front());
        };
        const Interval range = exactIntegers(wanted_.dtype);
        if (stored(clamp.lo) <= static_cast<double>(range.lo) &&
            stored(clamp.hi) >= static_cast<double>(range.hi)) {
            return compute(r_[clamp.input], Activation::None, depth);
        }
        const Activation activation = clamp.asActivation();
        return activation != Activation::None ? compute(r_[clamp.input], activation, depth)
                                              : std::nullopt;
    }

    std::optional<Expr> kernel(const Expr& x, Activation activation) {
        if (const auto* conv = x.producer<ConvOp>()) {
            const int axis = conv->depthwise ? x.rank() - 1 : 0;
            return layer(*conv, weights(r_[conv->weight], axis), axis, activation);
        }
        if (const auto* dense = x.producer<DenseOp>()) {
            return layer(*dense, weights(r_[dense->weight], 0), 0, activation);
        }
        if (const auto* op = x.producer<BinaryOp>()) {
            return arithmetic(*op, activation);
        }
        if (const auto* pool = x.producer<PoolOp>(); pool && pool->kind == PoolKind::Average) {
            const auto same = onConvertedData(x, [&](const Expr& data) { return operand(data); });
            const bool suffices = same && same->type().quantization == wanted_.quantization &&
                                  activation == Activation::None;
            return suffices ? same : average(*pool, activation);
        }
        const auto* mean = x.producer<ReduceOp>();
        return mean && mean->kind == ReduceKind::Mean ? imageMean(*mean, x, activation)
                                                      : std::nullopt;
    }

    std::optional<Expr> arithmetic(BinaryOp op, Activation activation) {
        if (!op.is(BinaryKind::Add) && !op.is(BinaryKind::Sub) && !op.is(BinaryKind::Mul)) {
            return std::nullopt;
        }
        const auto lhs = operand(r_[op.lhs]);
        const auto rhs = operand(r_[op.rhs]);
        if (!lhs || !rhs) {
            return std::nullopt;
        }
        const double left = scaleOf(*lhs) / wantedScale();
        const bool inRange =
            op.is(BinaryKind::Mul)
                ? kProductRescaling.allows(left * scaleOf(*rhs))
                : kSumRescaling.allows(left) && kSumRescaling.allows(scaleOf(*rhs) / wantedScale());
        if (!inRange) {
            return std::nullopt;
        }
        return r_.add(BinaryOp{op.kind, *lhs, *rhs, activation, wanted_.quantization});
    }

    std::optional<Expr> imageMean(const ReduceOp& op, const Expr& x, Activation activation) {
        const Expr image = r_[op.input];
        if (image.rank() != 4 || x.shape() != Shape{image.dim(0), 1, 1, image.dim(3)} ||
            !isStatic(subrange(image.shape(), 1, 3))) {
            return std::nullopt;
        }
        return average({.kind = PoolKind::Average,
                        .input = image,
                        .size = toInts(subrange(image.shape(), 1, 3)),
                        .strides = {1, 1},
                        .dilations = {1, 1},
                        .padBefore = {0, 0},
                        .padAfter = {0, 0}},
                       activation);
    }

    /// Pooling kernels cannot rescale, but a depthwise convolution with equal weights can.
    std::optional<Expr> average(const PoolOp& pool, Activation activation) {
        const Dim channels = r_[pool.input].dim(-1);
        const std::int64_t count = product(toDims(pool.size)).value();
        const Dims none(pool.size.size(), 0);
        if (!channels.isStatic() || count > kMaxAveragedElements || pool.padBefore != none ||
            pool.padAfter != none) {
            return std::nullopt;
        }
        const float scale = 1 / (kAveragingWeight * static_cast<float>(count));
        const Constant equal =
            r_.scalar(wanted_.dtype, kAveragingWeight)
                .constant()
                ->broadcastTo(concatenated(concatenated({1}, pool.size), {channels.value()}));
        const Expr weight = r_.add(ConstOp{equal, {.scales = {scale}, .zeroPoints = {0}}});
        return layer(ConvOp{.input = pool.input,
                            .strides = pool.strides,
                            .dilations = pool.dilations,
                            .padBefore = none,
                            .padAfter = none,
                            .groups = channels.value(),
                            .depthwise = true},
                     weight, weight.rank() - 1, activation);
    }

    /// The quantised constant whose real values `x` holds, with one scale or one for each channel.
    std::optional<Expr> weights(const Expr& x, int axis) {
        const auto* op = x.producer<DequantizeOp>();
        const Constant* stored = op ? r_[op->input].constant() : nullptr;
        if (!op || !stored || stored->dtype() != wanted_.dtype || x.type().isEmpty() ||
            r_[op->input].shape() != x.shape()) {
            return std::nullopt;
        }
        if (const auto parameters = perTensorParameters(r_[op->scale], r_[op->zeroPoint])) {
            return r_.add(ConstOp{*stored, *parameters});
        }
        const auto scales = perChannel(r_[op->scale], x, axis);
        const auto zeroPoints = perChannel(r_[op->zeroPoint], x, axis);
        if (!scales || !zeroPoints) {
            return std::nullopt;
        }
        return r_.add(ConstOp{*stored,
                              {.scales = {scales->begin(), scales->end()},
                               .zeroPoints = {zeroPoints->begin(), zeroPoints->end()},
                               .axis = axis}});
    }

    /// The kernel adds the bias to its i32 sums, so it has their scales.
    std::optional<Expr> biasSteps(const Constant& bias, const std::vector<float>& scales,
                                  const Expr& weight, int axis) {
        std::vector<double> steps = bias.reals();
        const double mostForAnyWeights =
            static_cast<double>(product(withoutElement(weight.shape(), axis)).value()) * UINT8_MAX *
            UINT8_MAX;
        for (std::int64_t channel = 0; channel < std::ssize(steps); ++channel) {
            steps[channel] = std::round(steps[channel] / scales[channel % scales.size()]);
            // A channel whose weights are all but zero has a bias that nearly fills the sum.
            const double size = std::abs(steps[channel]);
            const bool fits = size + mostForAnyWeights < INT32_MAX ||
                              size + greatestProducts(weight, axis, channel) < INT32_MAX;
            if (!fits) {
                return std::nullopt;
            }
        }
        return r_.add(ConstOp{Constant::fromReals(DType::I32, bias.shape(), steps),
                              {.scales = scales, .zeroPoints = Ints(scales.size(), 0)}});
    }

    /// `axis` is that of the weight's output channels.
    template <class Layer>
    std::optional<Expr> layer(Layer op, const std::optional<Expr>& weight, int axis,
                              Activation activation) {
        const auto input = operand(r_[op.input]);
        if (!input || !weight || op.activation != Activation::None ||
            (op.bias && !r_[op.bias].constant())) {
            return std::nullopt;
        }
        std::vector<float> sumScales = weight->type().quantization.scales;
        for (float& scale : sumScales) {
            scale *= static_cast<float>(scaleOf(*input));
            if (!kLayerRescaling.allows(scale / wantedScale())) {
                return std::nullopt;
            }
        }
        const Constant realBias =
            op.bias ? *r_[op.bias].constant()
                    : r_.scalar(DType::F32, 0).constant()->broadcastTo({weight->dim(axis).value()});
        const auto bias = biasSteps(realBias, sumScales, *weight, axis);
        if (!bias) {
            return std::nullopt;
        }
        op.input = *input;
        op.weight = *weight;
        op.bias = *bias;
        op.activation = activation;
        op.quantization = wanted_.quantization;
        if (r_.meets(r_.add(op), Obstacle::DeferredAllocation)) {
            op.input = r_.add(MakeDynamicOp{*input, r_.add(ShapeOfOp{*input})});
        }
        return r_.add(std::move(op));
    }

    Rewriter& r_;
    Type wanted_;
};

/// Removes a Quantize. A kernel's result may differ by one step.
Outcome useIntegerKernel(const QuantizeOp& op, Rewriter& r) {
    const auto parameters = perTensorParameters(r[op.scale], r[op.zeroPoint]);
    if (!parameters || r[op.input].shape() != r.type().shape) {
        return std::nullopt;
    }
    KernelMatcher matcher(r, {r.type().dtype, {}, *parameters});
    const auto result = matcher.compute(r[op.input], Activation::None, kMaxDepth);
    return result ? Outcome(r.add(ReinterpretOp{.input = *result})) : std::nullopt;
}

} // namespace

Rules integerKernelRules() {
    // -O0 keeps the kernels: an NPU has no others.
    return {
        {"use-integer-kernel", Rounds, useIntegerKernel, RuleKind::Default},
    };
}

} // namespace circlet::passes
