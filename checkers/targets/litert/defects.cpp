// The defects of LiteRT, and the kernels that they rule out. passes/workarounds/ describes each.
#include "checkers/obstacle.h"
#include "checkers/targets/empty_operands.h"
#include "checkers/targets/litert/litert.h"
#include "ir/ops/network.h"
#include "ir/ops/structure.h"

namespace circlet::checkers {
namespace {

using enum Builtin;

Predicate weightsAreNoInput() {
    return checkOp<ConvOp>(Obstacle::FedWeights, "keeps the first run's weights if they are fed",
                           [](const ConvOp& op, const Candidate& candidate) {
                               return !candidate.graph.producer<InputOp>(op.weight);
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
    target.require({AveragePool2D, MaxPool2D, ResizeBilinear}, channelsAreNeverEmpty());
    target.require(
        {Conv2D, DepthwiseConv2D, TransposeConv, AveragePool2D, MaxPool2D, ResizeBilinear},
        imageIsNeverFedEmpty());
    // XNNPACK merges a Pad into the convolution after it, which then gets the empty image.
    target.require({Softmax, LogSoftmax, Pad}, dataIsNeverEmpty());
    target.require({DepthToSpace, SpaceToDepth}, dataIsNeverEmpty());
    target.require({BatchMatMul}, operandsAreNeverEmpty(0));
    target.require({FullyConnected}, biasMeetsAProduct());
}

void avoidFedWeightsOfLitert(Target& target) {
    if (target.has(Defect::CachedWeights)) {
        target.require({Conv2D}, weightsAreNoInput());
    }
}

} // namespace circlet::checkers
