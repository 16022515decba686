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

/// Whether XNNPACK may find that a tensor holds only 0 or only 1, as it does for `exp(x * 0)`.
class UniformityFinder {
public:
    explicit UniformityFinder(const GraphView& graph) : graph_(graph) {}

    bool mayBeUniform(Value value) {
        if (graph_.constant(value)) {
            return isOnly(value, 0) || isOnly(value, 1);
        }
        const Op& op = graph_.node(value.node).op;
        const OperandList operands = op.operands();
        if (operands.empty() || !isFloat(graph_.type(operands.front()).dtype)) {
            return false;
        }
        if (--budget_ < 0) {
            return true;
        }
        const auto* binary = op.as<BinaryOp>();
        return (binary && mayBeUniform(*binary)) ||
               std::ranges::all_of(operands, [&](Value operand) { return mayBeUniform(operand); });
    }

private:
    bool isOnly(Value value, double number) const {
        return graph_.type(value).elementCount() == 1 && graph_.uniformValue(value) == number;
    }

    bool mayBeZero(Value value) { return !isOnly(value, 1) && mayBeUniform(value); }

    /// The cases in which one operand decides.
    bool mayBeUniform(const BinaryOp& op) {
        switch (op.kind) {
        case BinaryKind::Sub:
            return op.lhs == op.rhs;
        case BinaryKind::Mul:
            return mayBeZero(op.lhs) || mayBeZero(op.rhs);
        case BinaryKind::Div:
            return op.lhs == op.rhs || mayBeZero(op.lhs);
        case BinaryKind::Pow:
            return mayBeUniform(op.lhs) || mayBeZero(op.rhs);
        case BinaryKind::PRelu:
            return mayBeUniform(op.lhs);
        default:
            return false;
        }
    }

    const GraphView& graph_;
    int budget_ = 256; ///< How many nodes it may look at.
};

Predicate neverBroadcastsToUniform() {
    const auto holds = [](const BinaryOp& op, const Candidate& candidate) {
        const Type& result = candidate.node.types.front();
        const auto losesShape = [&](Value operand, Value other) {
            return candidate.graph.type(operand).shape != result.shape &&
                   UniformityFinder(candidate.graph).mayBeUniform(other);
        };
        return !isFloat(result.dtype) ||
               (!losesShape(op.rhs, op.lhs) &&
                (op.kind == BinaryKind::Sub || !losesShape(op.lhs, op.rhs)));
    };
    return checkOp<BinaryOp>(Obstacle::Broadcast,
                             "does not broadcast against a tensor of only 0 or only 1", holds);
}

} // namespace

Defects litertDefects() {
    return {
        Defect::BranchStorage,      Defect::CachedWeights, Defect::ConstantOutputs,
        Defect::EmptyOperands,      Defect::EmptyOutputs,  Defect::InPlaceReshapes,
        Defect::ReallocatedOutputs, Defect::StaleShapes,   Defect::UniformOperands,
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

void avoidUniformOperandsOfLitert(Target& target) {
    if (target.has(Defect::UniformOperands)) {
        target.require({Maximum, Minimum, Sub}, neverBroadcastsToUniform());
    }
}

} // namespace circlet::checkers
