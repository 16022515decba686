// The cpu backend of onert 0.2. The table holds what its kernels compute *correctly*: many of the
// cases that it leaves out load and run, and give wrong numbers.
#include "checkers/targets/composite_kernels.h"
#include "checkers/targets/kernel_limits.h"
#include "checkers/targets/onert/onert.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/ops.h"

#include <algorithm>

namespace circlet::checkers {
namespace {

using enum Builtin;

/// The kernels keep the leading padding in 8 bits.
constexpr std::int64_t kMaxLeadingPadding = 127;
/// The depthwise kernels sum a pixel's channels in a fixed buffer, and hang if they do not fit.
constexpr std::int64_t kMaxDepthwiseFloats = 4832;
constexpr std::int64_t kMaxDepthwiseBytes = 2048;

bool isZero(const Dims& dims) {
    return std::ranges::all_of(dims, [](const Dim& dim) { return dim == 0; });
}

/// Depthwise and pooling kernels go on using the padding of the first shape that they saw. There, a
/// dynamic size is 1, whatever is known of its remainders.
template <OpRecord T>
Predicate paddingIsFixed() {
    const auto holds = [](const T& op, const Candidate& candidate) {
        const auto padsEverySizeAlike = [&](int axis) {
            return op.strides[axis] == 1 ||
                   candidate.graph.type(op.input).shape[axis + 1].isStatic();
        };
        return (isZero(op.padBefore) && isZero(op.padAfter)) ||
               (padsEverySizeAlike(0) && padsEverySizeAlike(1));
    };
    return checkOp<T>(Obstacle::ExplicitPadding, "pads wrongly when the input's size changes",
                      holds);
}

/// With no leading padding, a window as large as the input is taken for a plain matrix product.
Predicate paddedWindowDiffersFromInput() {
    return checkOp<ConvOp>(
        Obstacle::ExplicitPadding, "pads wrongly when the window is as large as the input",
        [](const ConvOp& op, const Candidate& candidate) {
            const auto rulesItOut = [&](int axis) {
                return provablyLess(0, op.padBefore[axis]) ||
                       provablyDifferent(candidate.graph.type(op.input).shape[axis + 1],
                                         candidate.graph.type(op.weight).shape[axis + 1]);
            };
            return isZero(op.padAfter) || rulesItOut(0) || rulesItOut(1);
        });
}

/// A kernel whose input is sized during the run derives both paddings from the horizontal stride.
Predicate paddingFollowsOneStride() {
    return checkOp<ConvOp>(Obstacle::ExplicitPadding, "may pad wrongly if its strides differ",
                           [](const ConvOp& op, const Candidate& candidate) {
                               return op.strides[0] == op.strides[1] ||
                                      (isZero(op.padBefore) && isZero(op.padAfter)) ||
                                      candidate.graph.type(op.weight).shape[1] == 1;
                           });
}

/// The u8 kernel sizes its buffer of windows once, unless its input is dynamic from the start.
Predicate windowBufferFits() {
    return checkOp<ConvOp>(
        Obstacle::DeferredAllocation, "corrupts memory when a quantised input grows",
        [](const ConvOp& op, const Candidate& candidate) {
            const circlet::Shape& weight = candidate.graph.type(op.weight).shape;
            const bool isPointwise = weight[1] == 1 && weight[2] == 1 && op.strides == Ints{1, 1} &&
                                     op.dilations == Ints{1, 1};
            return !op.quantization || isPointwise || candidate.dataType().isStatic() ||
                   candidate.graph.producer<MakeDynamicOp>(op.input);
        });
}

Predicate activationExistsOnArm() {
    return checkOp<DenseOp>(Obstacle::FusedActivation,
                            "ends the process on ARM if it clamps to [-1, 1]",
                            [](const DenseOp& op, const Candidate&) {
                                return op.quantization || op.activation != Activation::ReluN1To1;
                            });
}

Predicate lhsIsNotConstant() {
    return checkOp<MatMulOp>(Obstacle::ConstantOperand, "refuses a constant left operand",
                             [](const MatMulOp& op, const Candidate& candidate) {
                                 return !candidate.graph.producer<ConstOp>(op.lhs);
                             });
}

Predicate sliceIsNotEmpty() {
    return checkOp<SliceOp>(
        Obstacle::EmptySlice, "gives one element where it should give none",
        [](const SliceOp& op, const Candidate& candidate) {
            const Dims& shape = candidate.graph.type(op.input).shape;
            return std::ranges::all_of(range(0, std::ssize(shape)), [&](std::int64_t axis) {
                return op.begin[axis] == 0 || provablyLess(0, op.size[axis]);
            });
        });
}

/// The length of the result is computed in f32.
Predicate sliceIsCountedExactly() {
    return checkOp<SliceOp>(
        Obstacle::LongSlice, "miscounts a span of more than 2^24",
        [](const SliceOp& op, const Candidate& /*candidate*/) {
            return std::ranges::none_of(range(0, std::ssize(op.size)), [&](std::int64_t axis) {
                return provablyLess(exactIntegers(DType::F32).hi,
                                    op.size[axis] * std::abs(op.step[axis]));
            });
        });
}

/// The kernel merges neighbouring axes that it treats alike, and writes nothing if six remain.
Predicate broadcastMergesToFiveAxes() {
    return checkOp<BroadcastOp>(
        Obstacle::RankTooHigh, "cannot repeat every other of six axes",
        [](const BroadcastOp& op, const Candidate& candidate) {
            const Dims& from = candidate.dataType().shape;
            const auto isAlikeBefore = [&](std::int64_t axis) {
                return (from[axis - 1] == 1 && from[axis] == 1) ||
                       (from[axis - 1] == op.shape[axis - 1] && from[axis] == op.shape[axis]);
            };
            return from.size() < 6 || std::ranges::any_of(range(1, 6), isAlikeBefore);
        });
}

Predicate staticResults() {
    return check(
        Obstacle::DynamicShape, "keeps the shape that the file declares for its results",
        [](const Candidate& candidate) { return candidate.node.types.front().isStatic(); });
}

Predicate tableIsNotQ8() {
    return checkOp<GatherOp>(Obstacle::QuantizationScheme, "does not take Q8_0",
                             [](const GatherOp& op, const Candidate& candidate) {
                                 const auto* table =
                                     candidate.graph.producer<PackedWeightOp>(op.input);
                                 return !table || table->format != WeightFormat::BlocksQ8;
                             });
}

Predicate packedWeightIsInBlocks() {
    return checkOp<DenseOp>(Obstacle::QuantizationScheme, "takes no packed weights but GGML's",
                            [](const DenseOp& op, const Candidate& candidate) {
                                const auto* weight =
                                    candidate.graph.producer<PackedWeightOp>(op.weight);
                                return !weight || weight->scales.size() == 0;
                            });
}

Predicate blocksOnlyMultiply() {
    return checkOp<DenseOp>(Obstacle::FusedActivation, "takes no bias or activation with blocks",
                            [](const DenseOp& op, const Candidate& candidate) {
                                return !candidate.graph.producer<PackedWeightOp>(op.weight) ||
                                       (!op.bias && op.activation == Activation::None);
                            });
}

void addElementwise(Target& t) {
    const Predicate lowRankOrSameShape = rankAtMost(4) || (rankAtMost(6) && noBroadcast());
    t.support({Add, Sub, Mul}, types({f32, i32, i64}) && rankAtMost(6));
    t.support({Div, Pow}, types({f32}) && rankAtMost(6));
    t.support({FloorDiv}, types({f32, i32}) && lowRankOrSameShape);
    t.support({FloorMod}, types({f32, i64}) && lowRankOrSameShape);
    t.support({Maximum}, types({f32}) && rankAtMost(4));
    t.support({Minimum}, types({f32, i32}) && rankAtMost(4));
    t.support({Equal, NotEqual}, types({f32, i32, i64, boolean}) && rankAtMost(4));
    t.support({Less, LessEqual}, types({f32, i32, i64}) && rankAtMost(4));
    t.support({LogicalAnd, LogicalOr}, lowRankOrSameShape);
    t.support({LogicalNot}, rankAtMost(6));
    t.support({SelectV2}, types({f32}) && lowRankOrSameShape);
    t.support({Abs, Exp, Log, Sqrt, Rsqrt, Sin, Cos, Floor, Round, Erf, Relu, Relu6, Elu, LeakyRelu,
               Gelu, Logistic, Tanh},
              types({f32}) && rankAtMost(6));
    t.support({Neg}, types({f32, i32, i64}) && rankAtMost(6));
    t.support({Cast}, types({f32, i32, i64, boolean, u8}) &&
                          resultTypes({f32, i32, i64, boolean, u8}) && rankAtMost(6));
    t.support({Quantize}, types({f32}) && resultTypes({qu8}) && rankAtMost(6));
    t.support({Dequantize}, types({qu8, qi8}) && perTensorQuantization() && rankAtMost(6));
}

void addMovement(Target& t) {
    t.support({Reshape, Builtin::Shape}, rankAtMost(6));
    t.support({Transpose}, types({f32, i32, qu8}) && rankAtMost(6));
    t.support({Concatenation}, types({f32, i32, i64, qu8}) && rankAtMost(6));
    // The rank comes first, since what stands in for other types takes no more axes.
    t.support({BroadcastTo}, rankAtMost(6) && broadcastMergesToFiveAxes() && types({f32, i32}));
    t.support({Slice}, types({f32, qu8}) && rankAtMost(4));
    // Run-time bounds give wrong values whenever the data's shape is known before the run.
    t.support({StridedSlice},
              rankAtMost(5) && staticSizes() && sliceIsNotEmpty() && types({f32, i32, i64}));
    t.support({Gather}, types({f32, i32, boolean, qu8}) && rankAtMost(6));
    t.support({Pad}, types({f32, qu8}) && rankAtMost(4));
    t.support({PadV2}, types({f32, qu8}) && rankAtMost(4) && staticSizes());
    // They keep the shape that the file declares.
    t.support({DepthToSpace, SpaceToDepth}, staticShapes() && blocksAreDcr() && types({f32, qu8}));
    t.support({DynamicUpdateSlice}, types({f32, qu8}) && rankAtMost(6));
    t.support({Range}, anything());
}

void addReductions(Target& t) {
    t.support({Mean}, types({f32}) && rankAtMost(4));
    t.support({Sum, ReduceMax, ReduceProd}, types({f32, i32}) && rankAtMost(4));
    t.support({ReduceAny, ReduceAll}, rankAtMost(4));
    t.support({ArgMax, ArgMin}, types({f32, i32}) && rankAtMost(6));
    t.support({TopKV2}, types({f32, i32}) && rankAtMost(6) && staticSizes() && staticResults());
    t.support({LogSoftmax}, types({f32}) && rankAtMost(6) && staticShapes());
    t.support({Softmax}, types({f32}) && rankAtMost(6));
}

void addLayers(Target& t) {
    // Per-channel and int8 convolutions are right, but 14 to 22 times slower than float ones.
    const Predicate layerTypes = types({f32, qu8}) && perTensorQuantization();
    const Predicate paddingIsNarrow = paddingAtMost(kMaxLeadingPadding);
    t.support({Conv2D}, ungrouped("computes groups wrongly") && paddedWindowDiffersFromInput() &&
                            paddingFollowsOneStride() && paddingIsNarrow && hasBias() &&
                            layerTypes && windowBufferFits());
    t.support({DepthwiseConv2D},
              paddingIsFixed<ConvOp>() && paddingIsNarrow && hasBias() && layerTypes);
    t.support({AveragePool2D, MaxPool2D},
              paddingIsFixed<PoolOp>() && paddingIsNarrow && layerTypes);
    t.support({ResizeBilinear}, types({f32}));
    t.support({FullyConnected}, layerTypes && rankAtMost(6) && activationExistsOnArm());
    t.support({BatchMatMul}, types({f32}) && rankAtMost(4) && lhsIsNotConstant());
}

void addKernelLimits(Target& t) {
    t.require({Conv2D}, weightsFitPairedProducts());
    t.require({StridedSlice}, sliceIsCountedExactly());
    addFieldLimits(t);
    addSumLimits(t);
    t.require({DepthwiseConv2D}, channelsAtMost(kMaxDepthwiseFloats) &&
                                     (types({f32}) || channelsAtMost(kMaxDepthwiseBytes)));
}

void addCompressedWeights(Target& t) {
    t.weightFormats = {WeightFormat::BlocksQ8, WeightFormat::BlocksQ4, WeightFormat::Int8};
    t.require({Gather}, tableIsNotQ8());
    t.require({FullyConnected}, packedWeightIsInBlocks() && blocksOnlyMultiply());
}

} // namespace

Target onertTarget(const Defects& defects) {
    Target target{
        .name = "onert",
        .format = kCircleFormat,
        .computeTypes = {DType::F32, DType::I32, DType::I64, DType::Bool},
        .interfaceTypes = {DType::F32, DType::I32, DType::I64, DType::Bool, DType::U8},
        .maxInterfaceRank = 6,
        .leastInputSize = 1,
        .maxFileBytes = INT32_MAX,
        .opensPackages = true,
        .defects = defects,
        .notes = {"Convolutions and matrix products assume finite values."},
    };
    target.costs = onertCosts();
    target.floatDefects = onertFloatDefects();
    addElementwise(target);
    addMovement(target);
    addReductions(target);
    addLayers(target);
    addIntegerKernelsOfOnert(target);
    target.support({If, While}, anything());
    // onert keeps the shapes that the file gives a custom operator's results.
    target.support({Custom}, staticShapes());
    addOnertDefects(target);
    addKernelLimits(target);
    addCompressedWeights(target);
    return target;
}

} // namespace circlet::checkers
