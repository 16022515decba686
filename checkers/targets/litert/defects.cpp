// The defects of LiteRT, and the kernels that they rule out. passes/workarounds/ describes each.
#include "checkers/obstacle.h"
#include "checkers/targets/empty_operands.h"
#include "checkers/targets/litert/litert.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/network.h"
#include "ir/ops/structure.h"
#include "ir/symbolic/emptiness.h"

#include <algorithm>

namespace circlet::checkers {
namespace {

using enum Builtin;

Predicate weightsAreNoInput() {
    return checkOp<ConvOp>(Obstacle::FedWeights, "keeps the first run's weights if they are fed",
                           [](const ConvOp& op, const Candidate& candidate) {
                               return !candidate.graph.producer<InputOp>(op.weight);
                           });
}

/// The kernel takes an empty inner run of a broadcast for one element, and writes past its result.
Predicate neverRepeatsEmptyRows() {
    return checkOp<BinaryOp>(
        Obstacle::EmptyTensor, "crashes if it broadcasts along an axis before an empty one",
        [](const BinaryOp& op, const Candidate& candidate) {
            const Dims& a = candidate.graph.type(op.lhs).shape;
            const Dims& b = candidate.graph.type(op.rhs).shape;
            bool repeats = false;
            for (std::size_t axis = 0; axis < std::min(a.size(), b.size()); ++axis) {
                if (repeats && mayTurnEmpty(a[axis]) && mayTurnEmpty(b[axis])) {
                    return false;
                }
                repeats = repeats || a[axis] != b[axis];
            }
            return true;
        });
}

} // namespace

Defects litertDefects() {
    return {
        Defect::BranchStorage,      Defect::CachedWeights, Defect::ConstantOutputs,
        Defect::EmptyOperands,      Defect::EmptyOutputs,  Defect::InPlaceReshapes,
        Defect::ReallocatedOutputs, Defect::StaleShapes,
    };
}

void avoidEmptyOperandsOfLitert(Target& target) {
    if (!target.has(Defect::EmptyOperands)) {
        return;
    }
    // XNNPACK gives errors or wrong shapes for these when they are empty.
    target.require({Conv2D, DepthwiseConv2D, AveragePool2D, MaxPool2D}, batchIsNeverEmpty());
    target.require({Conv2D, AveragePool2D, MaxPool2D, ResizeBilinear}, channelsAreNeverEmpty());
    target.require(
        {Conv2D, DepthwiseConv2D, TransposeConv, AveragePool2D, MaxPool2D, ResizeBilinear},
        imageIsNeverFedEmpty());
    // XNNPACK merges a Pad into the convolution after it, which then gets the empty image.
    target.require({Softmax, LogSoftmax, Pad}, dataIsNeverEmpty());
    target.require({DepthToSpace, SpaceToDepth}, dataIsNeverEmpty());
    target.require({Add, Mul, Maximum, Minimum, PRelu}, neverRepeatsEmptyRows());
    target.require({BatchMatMul}, operandsAreNeverEmpty(0));
    target.require({FullyConnected}, biasMeetsAProduct());
}

void avoidFedWeightsOfLitert(Target& target) {
    if (target.has(Defect::CachedWeights)) {
        target.require({Conv2D}, weightsAreNoInput());
    }
}

} // namespace circlet::checkers
