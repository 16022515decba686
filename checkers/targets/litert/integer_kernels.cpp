// LiteRT's kernels for quantised tensors. A row holds what is precise both with the default
// delegate and without it.
#include "checkers/targets/integer_limits.h"
#include "checkers/targets/litert/litert.h"
#include "checkers/targets/tflite_kernels.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/elementwise.h"

#include <algorithm>

namespace circlet::checkers {
namespace {

using enum Builtin;

/// So many products of two bytes, less their zero points, cannot overflow a sum in i32.
constexpr std::int64_t kMaxProducts = 1 << 15;
/// Likewise for the 16-bit values that MEAN adds up.
constexpr std::int64_t kMaxShorts = 1 << 15;

/// A signed kernel ignores the zero points of its weights, and only it takes several scales.
Predicate weightsFitTheKernel() {
    return check(
        Obstacle::QuantizationScheme, "takes symmetric i8 weights, or u8 weights with one scale",
        [](const Candidate& candidate) {
            const Type& weight = candidate.graph.type(candidate.node.op.operands()[1]);
            const Quantization& parameters = weight.quantization;
            return candidate.dataType().dtype == DType::U8
                       ? Element::of(weight) == qu8 && !parameters.isPerChannel()
                       : Element::of(weight) == qi8 &&
                             std::ranges::all_of(parameters.zeroPoints, std::logical_not());
        });
}

/// The signed kernel keeps 10 fractional bits of the distance between its samples, and the error
/// grows from pixel to pixel.
Predicate samplesAreExact() {
    return checkOp<ResizeOp>(
        Obstacle::QuantizationScheme, "misplaces its samples at this ratio of sizes",
        [](const ResizeOp& op, const Candidate& candidate) {
            const std::int64_t ends = op.coordinates == Coordinates::AlignCorners ? 1 : 0;
            const std::int64_t units = op.coordinates == Coordinates::HalfPixel ? 1 << 9 : 1 << 10;
            return std::ranges::all_of(range(0, 2), [&](std::int64_t axis) {
                const Dim from = candidate.dataType().shape[axis + 1] - ends;
                const Dim to = max(op.size[axis] - ends, 1);
                return floorMod(from * units, to) == 0;
            });
        });
}

Predicate keepsItsFactor() {
    return check(Obstacle::QuantizationScheme, "rounds the factor between bytes to 1/256",
                 [](const Candidate& candidate) {
                     const Type& from = candidate.dataType();
                     const Type& to = candidate.node.types.front();
                     return from.dtype == DType::I16 || to.dtype == DType::I16 ||
                            from.quantization.scales == to.quantization.scales;
                 });
}

Predicate unitInterval() {
    return resultIs(DType::U8, 0x1p-8, 0) && resultIs(DType::I8, 0x1p-8, INT8_MIN) &&
           resultIs(DType::I16, 0x1p-15, 0);
}

void addArithmetic(Target& t, const Predicate& any) {
    const Predicate broadcasts = perTensorQuantization() && (rankAtMost(5) || noBroadcast());
    t.supportQuantized({Add, Sub}, any && broadcasts && rescalesTerms(kSumFactors));
    t.supportQuantized({Mul}, any && broadcasts && rescalesProducts(kProductFactors));
    t.supportQuantized({Maximum, Minimum, ReduceMax, ReduceMin}, any && rankAtMost(5));
    t.supportQuantized({ArgMax, ArgMin}, types({qu8, qi8}) && any);
    t.supportQuantized({Mean}, any && rescalesInput(kModerateFactors) &&
                                   termsAtMost(kMaxSummedBytes) &&
                                   (types({qu8, qi8}) || termsAtMost(kMaxShorts)));
    t.require({Quantize, Dequantize}, symmetricInt16());
    t.supportQuantized({Quantize}, any && resultTypes({qu8, qi8, qi16}) &&
                                       (types({qu8, qi8}) || resultTypes({qi8, qi16})) &&
                                       perTensorQuantization() && keepsItsFactor() &&
                                       rescalesInput(kConversionFactors));
}

void addActivations(Target& t, const Predicate& any) {
    const Predicate bytes = types({qu8, qi8}) && any;
    t.supportQuantized({Logistic}, any && unitInterval());
    // In 16 bits, it takes no exponential to be less than e^-10, and is off by thousands of steps.
    t.supportQuantized({Softmax}, bytes && unitInterval());
    t.supportQuantized({Tanh}, any && resultIs(DType::U8, 0x1p-7, -INT8_MIN) &&
                                   resultIs(DType::I8, 0x1p-7, 0) &&
                                   resultIs(DType::I16, 0x1p-15, 0));
    t.supportQuantized({HardSwish}, bytes && rescalesInput({0x1p-8, 0x1p6}));
    t.supportQuantized({Gelu}, bytes);
    t.supportQuantized({LeakyRelu}, any && rescalesInput(kModerateFactors));
    t.supportQuantized({PRelu}, bytes && slopeAloneIsRepeated() && rankAtMost(4) &&
                                    rescalesInput(kModerateFactors) &&
                                    rescalesProducts(kProductFactors));
}

void addLayers(Target& t, const Predicate& any) {
    t.supportQuantized({Conv2D, DepthwiseConv2D, TransposeConv, FullyConnected},
                       any && weightsFitTheKernel() && rescalesProducts(kProductFactors));
    t.supportQuantized({BatchMatMul}, types({qi8, qi16}) && any && rankAtMost(5) &&
                                          termsAtMost(kMaxProducts) &&
                                          rescalesProducts(kProductFactors));
    t.supportQuantized({AveragePool2D, MaxPool2D}, any);
    t.supportQuantized({ResizeBilinear}, types({qi8, qi16}) && any && samplesAreExact());
}

} // namespace

void addIntegerKernelsOfLitert(Target& target) {
    target.schemes = {
        {.activation = DType::I8, .weight = DType::I8, .bias = DType::I32, .perChannel = true},
        {.activation = DType::U8, .weight = DType::U8, .bias = DType::I32},
        // Accelerators keep these sums in 40 bits.
        {DType::I16, DType::I8, DType::I64, 40, true, true},
    };
    const Predicate any = types({qu8, qi8, qi16}) && symmetricInt16() && rankAtMost(kMaxTfLiteRank);
    addArithmetic(target, any);
    addActivations(target, any);
    addLayers(target, any);
}

} // namespace circlet::checkers
