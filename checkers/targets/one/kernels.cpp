// luci, the ONE compiler's importer. Its operators are TFLite's, so this table adds to the
// one that it shares with LiteRT. A file must meet all of this file's rows.
#include "checkers/targets/kernel_limits.h"
#include "checkers/targets/one/one.h"
#include "checkers/targets/tflite_kernels.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/ops.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace circlet::checkers {
namespace {

using enum Builtin;

/// luci's activations are u8, with weights quantised per tensor or per channel.
Predicate unsignedActivations() {
    return check(
        Obstacle::KernelType, "does not take quantised i8", [](const Candidate& candidate) {
            return std::ranges::none_of(candidate.tensorTypes(),
                                        [](const Type* type) { return Element::of(*type) == qi8; });
        });
}

/// It reads each weight's length in 32 bits.
Predicate weightsAreUnder4GiB() {
    return check(Obstacle::LargeTensor, "takes no weight of 4 GiB or more",
                 [](const Candidate& candidate) {
                     return std::ranges::none_of(candidate.node.op.operands(), [&](Value operand) {
                         const auto* weight = candidate.graph.producer<ConstOp>(operand);
                         return weight && weight->value.byteSize() > UINT32_MAX;
                     });
                 });
}

Predicate branchesHaveOperands() {
    return checkOp<IfOp>(Obstacle::NoCaptures, "needs an operand besides the condition",
                         [](const IfOp& op, const Candidate&) { return !op.captures.empty(); });
}

Predicate branchShapesAgree() {
    return checkOp<IfOp>(
        Obstacle::BranchShapes, "needs results of one shape from both branches",
        [](const IfOp& op, const Candidate&) {
            const auto typeIn = [](const Region& branch) {
                return [&branch](const Output& output) { return branch->type(output.value); };
            };
            return std::ranges::equal(op.thenBranch->outputs, op.elseBranch->outputs, {},
                                      typeIn(op.thenBranch), typeIn(op.elseBranch));
        });
}

Predicate withoutHalfPixels() {
    return checkOp<ResizeNearestOp>(Obstacle::RoundedPositions,
                                    "loses half_pixel_centers on import",
                                    [](const ResizeNearestOp& op, const Candidate&) {
                                        return op.coordinates != Coordinates::HalfPixel;
                                    });
}

/// The result of AND and OR gets the first operand's shape. The optimiser removes an ADD of zeros,
/// even one that broadcasts.
Predicate firstOperandSpans() {
    return checkOp<BinaryOp>(
        Obstacle::Broadcast, "does not broadcast its first operand here",
        [](const BinaryOp& op, const Candidate& candidate) {
            if (candidate.dataType().shape == candidate.node.types.front().shape) {
                return true;
            }
            const auto* addend = candidate.graph.producer<ConstOp>(op.rhs);
            const auto isZero = [](double value) { return std::abs(value) <= FLT_MIN; };
            return op.kind == BinaryKind::Add &&
                   !(addend && isFloat(addend->value.dtype()) &&
                     std::ranges::all_of(addend->value.reals(), isZero));
        });
}

Predicate indicesHaveAnAxis() {
    return checkOp<GatherOp>(Obstacle::ScalarIndex, "keeps the axis of a scalar index",
                             [](const GatherOp& op, const Candidate& candidate) {
                                 return candidate.graph.type(op.indices).rank() > 0;
                             });
}

Predicate reducesFourAxesAtMost() {
    return checkOp<ReduceOp>(
        Obstacle::RankTooHigh, "reduces 4 axes at most",
        [](const ReduceOp& op, const Candidate&) { return op.axes.size() <= 4; });
}

void addOwnKernels(Target& t) {
    t.support({Exp, Log, Sqrt, Logistic, Sin, Cos}, types({f32}) && rankAtMost(kMaxTfLiteRank));
    t.support({Rsqrt}, types({f32}));
    t.support({InstanceNorm, RmsNorm}, types({f32}) && rankAtMost(4));

    // Unlike LiteRT, it takes u8 weights with a scale and a zero point for each channel.
    const Predicate layerTypes = types({f32, qu8});
    t.support({Conv2D}, ungrouped("has no groups") && hasBias() && layerTypes);
    t.support({DepthwiseConv2D}, hasBias() && layerTypes);
    t.support({FullyConnected}, layerTypes && rankAtMost(6));
}

void addImporterLimits(Target& t) {
    t.require({Add, Sub, Mul, Quantize, AveragePool2D, MaxPool2D}, unsignedActivations());
    // Its shape inference reads these operands.
    t.require({Slice, StridedSlice, Pad, PadV2, ResizeBilinear, TopKV2, TransposeConv},
              staticSizes());
    // It infers 0 for a dynamic size of these.
    t.require({DepthToSpace, SpaceToDepth, MirrorPad}, staticShapes());
    t.require({ResizeNearestNeighbor}, staticSizes() && withoutHalfPixels());
    t.require({DepthToSpace, SpaceToDepth, MirrorPad, ResizeNearestNeighbor},
              rankAtMost(4) && types({f32, qu8}));
    t.require({Add, LogicalAnd, LogicalOr}, firstOperandSpans());
    t.require({If}, branchesHaveOperands() && branchShapesAgree());
    t.require(t.builtins(), weightsAreUnder4GiB());
}

/// Beyond these the interpreter may give wrong values, where beyond its other limits it stops.
void addShapeLimits(Target& t) {
    t.require({Slice, BatchMatMul}, rankAtMost(4));
    t.require({BroadcastTo}, rankAtMost(5));
    t.require({Gather}, indicesHaveAnAxis());
    t.require({Mean, Sum, ReduceMax, ReduceProd}, reducesFourAxesAtMost());
    t.require({RmsNorm},
              check(Obstacle::RankTooLow, "takes rank 3 at least",
                    [](const Candidate& candidate) { return candidate.dataType().rank() >= 3; }));
}

} // namespace

Target oneTarget() {
    Target target = tfLiteTarget("one", kCircleFormat);
    target.leastInputSize = 1;
    target.unrollsLoops = true;
    target.kernels.erase(Sign);
    target.notes = {
        "Linear Resize needs sizes that are known at conversion.",
        "The branches of an If must give results of the same shape.",
        "A dim that luci would lose is refused, and so is a size that depends on values."};
    target.floatDefects = {
        {FloatDefect::Saturates, {Add, Sub, Mul, Div, ReduceMax, AveragePool2D, MaxPool2D}},
        {FloatDefect::DropsNaN, {Maximum, Minimum, ReduceMax, MaxPool2D}},
    };
    addOwnKernels(target);
    addIntegerKernelsOfOne(target);
    target.require({AveragePool2D, MaxPool2D}, paddingAtMost(INT16_MAX));
    addFieldLimits(target);
    addImporterLimits(target);
    addShapeLimits(target);
    addDynamicDimLimits(target);
    addCalibrationLimits(target);
    return target;
}

} // namespace circlet::checkers
