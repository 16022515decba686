// luci, the ONE compiler's importer. Its operators are TFLite's, so this table adds to the
// one that it shares with LiteRT. It was drawn from luci's source, not from running it.
#include "checkers/targets/kernel_limits.h"
#include "checkers/targets/one/one.h"
#include "checkers/targets/tflite_kernels.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/ops.h"

#include <algorithm>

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
    t.require({If}, branchesHaveOperands() && branchShapesAgree());
    t.require(t.builtins(), weightsAreUnder4GiB());
}

} // namespace

Target oneTarget() {
    Target target = tfLiteTarget("one", kCircleFormat);
    target.leastInputSize = 1;
    target.notes = {"Linear Resize and TopK need sizes that are known at conversion.",
                    "The branches of an If must give results of the same shape.",
                    "luci handles dynamic dims only in part. Fix them with --dim or --shape."};
    addOwnKernels(target);
    target.require({AveragePool2D, MaxPool2D}, paddingAtMost(INT16_MAX));
    addFieldLimits(target);
    addImporterLimits(target);
    return target;
}

} // namespace circlet::checkers
