// LiteRT 2, with builtin operators only. An operator may run in the default delegate (XNNPACK) or
// in the builtin kernel, so the table holds what both compute correctly.
#include "checkers/cost.h"
#include "checkers/targets/kernel_limits.h"
#include "checkers/targets/litert/litert.h"
#include "checkers/targets/tflite_kernels.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/ops.h"
#include "ir/symbolic/emptiness.h"

#include <algorithm>

namespace circlet::checkers {
namespace {

using enum Builtin;

/// The builtin depthwise kernel sums a pixel's floats in a fixed buffer, and hangs beyond it.
constexpr std::int64_t kMaxDepthwiseFloats = 4832;

Predicate groupsAreWide() {
    return checkOp<ConvOp>(Obstacle::GroupedConvolution, "is slow with one channel in each group",
                           [](const ConvOp& op, const Candidate& candidate) {
                               return op.groups == 1 ||
                                      candidate.graph.type(op.weight).shape.back() != 1;
                           });
}

/// CompiledModel sizes the outputs before the run, by following shapes as far as the kernels can
/// tell them. SLICE cannot if its operand is dynamic or is itself a shape. STRIDED_SLICE can, but
/// the delegate's is wrong for an empty result.
Predicate sliceIsKnownEarly() {
    return checkOp<SliceOp>(Obstacle::DynamicShape, "hides the shapes after it until the run",
                            [](const SliceOp& op, const Candidate& candidate) {
                                return std::ranges::any_of(op.size, mayTurnEmpty) ||
                                       (candidate.dataType().isStatic() &&
                                        !candidate.graph.producer<ShapeOfOp>(op.input));
                            });
}

/// RSQRT is left out: the delegate's gives NaN for 0.
void addOwnKernels(Target& t) {
    // With one axis more, these run in LiteRT's own kernels, which lack the delegate's defects.
    t.support({Exp, Log, Sqrt, Logistic, Sin, Cos}, types({f32}) && rankAtMost(kMaxTfLiteRank + 1));
    t.support({RandomUniform}, anything());
    t.support({DynamicUpdateSlice}, types({f32, i32, i64, boolean, qu8, qi8}) &&
                                        perTensorQuantization() && rankAtMost(kMaxTfLiteRank));
    t.support({BitwiseXor}, types({i32}) && rankAtMost(4));
    t.support({ScatterNd}, resultTypes({f32, i32, i64}) && rankAtMost(kMaxTfLiteRank));
    t.support({ReduceAll}, rankAtMost(kMaxTfLiteRank));

    const Predicate convolution = hasBias() && types({f32});
    t.support({Conv2D}, groupsAreWide() && convolution);
    t.support({DepthwiseConv2D}, convolution);
    t.support({FullyConnected}, types({f32}) && rankAtMost(kMaxTfLiteRank));
}

void addKernelLimits(Target& t) {
    t.require({Conv2D, DepthwiseConv2D, AveragePool2D, MaxPool2D}, paddingAtMost(INT16_MAX));
    addFieldLimits(t);
    // The depthwise kernel keeps its channel multiplier in 16 bits.
    t.require({DepthwiseConv2D},
              channelsAtMost(INT16_MAX) &&
                  (types({qu8, qi8, qi16}) || channelsAtMost(kMaxDepthwiseFloats)));
    addSumLimits(t);
    t.require({Slice}, sliceIsKnownEarly());
}

bool isInt4(Value weight, const Candidate& candidate) {
    const auto* packed = candidate.graph.producer<PackedWeightOp>(weight);
    return packed && packed->format == WeightFormat::Int4;
}

/// The builtin kernel for blocks ignores the activation, and is chosen only from four rows on. The
/// delegate needs the bias when it packs the weights.
void addPackedWeights(Target& t) {
    t.weightFormats = {WeightFormat::F16, WeightFormat::Int8, WeightFormat::Int4};
    t.support({EmbeddingLookup},
              checkOp<GatherOp>(Obstacle::KernelType, "takes a vector of i32 indices",
                                [](const GatherOp& op, const Candidate& candidate) {
                                    const Type& indices = candidate.graph.type(op.indices);
                                    return indices.dtype == DType::I32 && indices.rank() == 1;
                                }));
    const auto hasFourRows = [](const DenseOp& op, const Candidate& candidate) {
        return !isInt4(op.weight, candidate) ||
               provablyLessEqual(4, candidate.graph.type(op.weight).shape.front());
    };
    const auto endsPlainly = [](const DenseOp& op, const Candidate& candidate) {
        return !candidate.graph.producer<PackedWeightOp>(op.weight) ||
               ((!op.bias || candidate.graph.constant(op.bias)) &&
                (op.activation == Activation::None || !isInt4(op.weight, candidate)));
    };
    t.require(
        {FullyConnected},
        checkOp<DenseOp>(Obstacle::QuantizationScheme, "needs four rows of blocks", hasFourRows) &&
            checkOp<DenseOp>(Obstacle::FusedActivation,
                             "takes no such bias or activation with packed weights", endsPlainly));
}

/// MIRROR_PAD divides for each element and axis. A small one takes a few milliseconds at most, and
/// is left for the delegates that have it.
Costs litertCosts() {
    const auto isLarge = [](const Candidate& candidate) {
        constexpr double kFewElements = 1 << 18;
        return nominalElements(candidate.node.types.front()) > kFewElements;
    };
    // XNNPACK leaves an integer hard swish to a kernel that has no vector code.
    const auto isManyBytes = [](const Candidate& candidate) {
        constexpr double kFewElements = 1 << 12;
        const Type& result = candidate.node.types.front();
        return result.quantization && nominalElements(result) > kFewElements;
    };
    // Its depthwise kernels end at 25 taps. Beyond that, each channel is a matrix product of its
    // own.
    const auto hasManyTaps = [](const Candidate& candidate) {
        constexpr double kMostTaps = 25;
        const Type& weight = candidate.graph.type(candidate.node.op.operands().at(1));
        return weight.quantization &&
               nominalElements(weight.withShape(subrange(weight.shape, 1, 3))) > kMostTaps;
    };
    return {.rates = {{MirrorPad, 16, isLarge},
                      {HardSwish, 12, isManyBytes},
                      {DepthwiseConv2D, 25, hasManyTaps}}};
}

} // namespace

Target litertTarget(const Defects& defects) {
    Target target = tfLiteTarget("litert", kTfLiteFormat);
    target.costs = litertCosts();
    target.defects = defects;
    target.floatDefects = litertFloatDefects();
    target.notes = {"Convolutions and matrix products assume finite values."};
    addOwnKernels(target);
    addIntegerKernelsOfLitert(target);
    // A kernel's limits are judged once it has no empty operand, and the weights are copied last.
    avoidEmptyOperandsOfLitert(target);
    addKernelLimits(target);
    addPackedWeights(target);
    avoidFedWeightsOfLitert(target);
    avoidUniformOperandsOfLitert(target);
    return target;
}

} // namespace circlet::checkers
