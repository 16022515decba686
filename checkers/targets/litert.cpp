// LiteRT 2, with builtin operators only. An operator may run in the default delegate (XNNPACK) or
// in the builtin kernel, so the table holds what both compute correctly.
#include "checkers/targets/kernel_limits.h"
#include "checkers/targets/run_time.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/ops.h"
#include "ir/symbolic/emptiness.h"

#include <algorithm>

namespace circlet::checkers {
namespace {

using enum Builtin;

/// Beyond it, the kernels that take any rank are not delegated, and untested.
constexpr int kMaxRank = 6;
/// The builtin depthwise kernel sums a pixel's floats in a fixed buffer, and hangs beyond it.
constexpr std::int64_t kMaxDepthwiseFloats = 4832;

Predicate groupsAreWide() {
    return checkOp<ConvOp>(Reason::GroupedConvolution, "is slow with one channel in each group",
                           [](const ConvOp& op, const Candidate& candidate) {
                               return op.groups == 1 ||
                                      candidate.graph.type(op.weight).shape.back() != 1;
                           });
}

/// An i8 kernel ignores the zero points of its weights, and only it takes several scales.
template <OpRecord Layer>
Predicate weightsFitTheKernel() {
    return checkOp<Layer>(
        Reason::QuantizationScheme, "takes symmetric i8 weights, or u8 weights with one scale",
        [](const Layer& op, const Candidate& candidate) {
            const Type& weight = candidate.graph.type(op.weight);
            if (Element::of(weight) != Element::of(candidate.dataType())) {
                return false;
            }
            return weight.dtype == DType::I8
                       ? std::ranges::all_of(weight.quantization.zeroPoints,
                                             [](std::int64_t zero) { return zero == 0; })
                       : !weight.quantization.isPerChannel();
        });
}

Predicate lhsIsNotRepeated() {
    return checkOp<BinaryOp>(Reason::NoKernel, "broadcasts only its slope",
                             [](const BinaryOp& op, const Candidate& candidate) {
                                 return candidate.graph.type(op.lhs).shape ==
                                        candidate.node.types.front().shape;
                             });
}

/// CompiledModel sizes the outputs before the run, by following shapes as far as the kernels can
/// tell them. SLICE cannot if its operand is dynamic or is itself a shape. STRIDED_SLICE can, but
/// the delegate's is wrong for an empty result.
Predicate sliceIsKnownEarly() {
    return checkOp<SliceOp>(Reason::DynamicShape, "hides the shapes after it until the run",
                            [](const SliceOp& op, const Candidate& candidate) {
                                return std::ranges::any_of(op.size, mayTurnEmpty) ||
                                       (candidate.dataType().isStatic() &&
                                        !candidate.graph.producer<ShapeOfOp>(op.input));
                            });
}

/// With several threads, the builtin kernel takes weights in the application's memory for constant.
Predicate weightsAreNoInput() {
    return checkOp<ConvOp>(Reason::ConstantOperand, "keeps the first run's weights if they are fed",
                           [](const ConvOp& op, const Candidate& candidate) {
                               return !candidate.graph.producer<InputOp>(op.weight);
                           });
}

void addElementwise(Target& t) {
    const auto broadcastsUpTo = [](int rank) {
        return rankAtMost(rank) || (rankAtMost(kMaxRank) && noBroadcast());
    };
    t.support({Add, Sub, Mul},
              types({f32, i32, i64, qu8, qi8}) && perTensorQuantization() && broadcastsUpTo(5));
    t.support({Div}, types({f32, i32}) && broadcastsUpTo(5));
    t.support({Pow}, types({f32}) && broadcastsUpTo(4));
    t.support({PRelu}, types({f32}) && lhsIsNotRepeated() && broadcastsUpTo(4));
    t.support({FloorDiv}, types({f32, i32}) && broadcastsUpTo(4));
    t.support({FloorMod}, types({f32, i32, i64}) && broadcastsUpTo(4));
    t.support({Maximum, Minimum}, types({f32, i32, i64}) && rankAtMost(5));
    t.support({Equal, NotEqual}, types({f32, i32, i64, boolean}) && broadcastsUpTo(4));
    t.support({Less, LessEqual}, types({f32, i32, i64}) && broadcastsUpTo(4));
    t.support({LogicalAnd, LogicalOr}, broadcastsUpTo(4));
    t.support({LogicalNot}, rankAtMost(kMaxRank));
    t.support({SelectV2}, types({f32, i32, i64, boolean}) && broadcastsUpTo(4));
    // RSQRT is left out: the delegate's gives NaN for 0.
    t.support({Abs, Floor, Ceil, Round, Sign, Relu, Relu6, ReluN1To1, Elu, LeakyRelu, Gelu,
               HardSwish, Tanh},
              types({f32}) && rankAtMost(kMaxRank));
    // With one axis more, these run in LiteRT's own kernels, which lack the delegate's defects.
    t.support({Exp, Log, Sqrt, Logistic, Sin, Cos}, types({f32}) && rankAtMost(kMaxRank + 1));
    t.support({Neg}, types({f32, i32, i64}) && rankAtMost(kMaxRank));

    const std::vector plain{f32, i8, i16, i32, i64, u8, boolean};
    t.support({Cast}, types(plain) && resultTypes(plain) && rankAtMost(kMaxRank));
    t.support({Quantize}, types({f32, qu8, qi8}) && resultTypes({qu8, qi8}) &&
                              perTensorQuantization() && rankAtMost(kMaxRank));
    t.support({Dequantize}, types({f16, qu8, qi8}) && rankAtMost(kMaxRank));
}

void addMovement(Target& t) {
    const Predicate numbers = types({f32, i32, i64, qu8, qi8}) && perTensorQuantization();
    const Predicate movable = types({boolean}) || numbers;
    t.support({Reshape, Builtin::Shape, Range, RandomUniform}, anything());
    t.support({Transpose, Concatenation, BroadcastTo}, movable && rankAtMost(kMaxRank));
    t.support({Gather}, (types({f16}) || movable) && rankAtMost(kMaxRank));
    t.support({Slice, StridedSlice}, movable && rankAtMost(5));
    t.support({Pad, PadV2}, numbers && rankAtMost(4));
    t.support({DynamicUpdateSlice}, types({f32, i32, i64, boolean}) && rankAtMost(kMaxRank));
}

void addReductions(Target& t) {
    t.support({Mean, Softmax, LogSoftmax}, types({f32}) && rankAtMost(kMaxRank));
    t.support({Sum, ReduceMax, ReduceMin, ReduceProd, CumSum, TopKV2},
              types({f32, i32, i64}) && rankAtMost(kMaxRank));
    t.support({ReduceAny, ReduceAll}, rankAtMost(kMaxRank));
    t.support({ArgMax, ArgMin}, types({f32, i32}) && rankAtMost(kMaxRank));
}

void addLayers(Target& t) {
    const Predicate layerTypes = types({f32, qu8, qi8});
    const Predicate convolution = hasBias() && layerTypes && weightsFitTheKernel<ConvOp>();
    t.support({Conv2D}, groupsAreWide() && convolution);
    t.support({DepthwiseConv2D}, convolution);
    t.support({AveragePool2D, MaxPool2D}, layerTypes);
    t.support({TransposeConv, ResizeBilinear}, types({f32}));
    t.support({FullyConnected},
              layerTypes && weightsFitTheKernel<DenseOp>() && rankAtMost(kMaxRank));
    t.support({BatchMatMul}, types({f32}) && rankAtMost(5));
}

void addKernelLimits(Target& t) {
    alsoRequire(t, {Conv2D, DepthwiseConv2D, AveragePool2D, MaxPool2D}, paddingAtMost(INT16_MAX));
    addFieldLimits(t);
    // Its multiplier has 16 bits.
    alsoRequire(t, {DepthwiseConv2D},
                channelsAtMost(INT16_MAX) &&
                    when(types({f32}), channelsAtMost(kMaxDepthwiseFloats)));
}

} // namespace

Target tfLiteOperators() {
    Target target{
        .name = "litert",
        .format = kTfLiteFormat,
        .computeTypes = {DType::F32, DType::I32, DType::I64, DType::Bool},
        .interfaceTypes = {DType::F32, DType::I32, DType::I64, DType::Bool, DType::U8, DType::I8,
                           DType::I16},
        .maxInterfaceRank = 8,
        // Its Python binding cannot read an empty output that points to data.
        .emptyTensorsMayHaveData = false,
        .reshapesShareMemory = true,
        .branchesMayTurnDynamic = true,
        // CompiledModel lends it the application's buffer, which such a kernel silently replaces.
        .outputsMayBeAllocatedLate = false,
        .maxFileBytes = UINT64_MAX,
        .weightFormats = {WeightFormat::F16, WeightFormat::Int8},
        .notes = {"Convolutions and matrix products assume finite values."},
    };
    target.floatDefects = litertFloatDefects();
    addElementwise(target);
    addMovement(target);
    addReductions(target);
    addLayers(target);
    target.support({If, While}, anything());
    // The delegate gives errors or wrong shapes.
    alsoRequire(target, {Conv2D, DepthwiseConv2D, AveragePool2D, MaxPool2D}, batchIsNeverEmpty());
    alsoRequire(target, {AveragePool2D, MaxPool2D, ResizeBilinear}, channelsAreNeverEmpty());
    alsoRequire(target, {Conv2D, DepthwiseConv2D, TransposeConv, ResizeBilinear},
                imageIsNeverFedEmpty());
    // It merges a Pad into the convolution after it, which then gets the empty image.
    alsoRequire(target, {Softmax, LogSoftmax, Pad}, dataIsNeverEmpty());
    alsoRequire(target, {BatchMatMul}, operandsAreNeverEmpty(0));
    alsoRequire(target, {FullyConnected}, biasMeetsAProduct());
    addKernelLimits(target);
    return target;
}

Target litertTarget() {
    Target target = tfLiteOperators();
    addSumLimits(target);
    target.narrow({Slice}, sliceIsKnownEarly());
    alsoRequire(target, {Conv2D}, weightsAreNoInput());
    return target;
}

} // namespace circlet::checkers
