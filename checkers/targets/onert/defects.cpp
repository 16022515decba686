// The defects of onert, and the kernels that they rule out. passes/workarounds/ describes each.
#include "checkers/deferred_allocation.h"
#include "checkers/targets/empty_operands.h"
#include "checkers/targets/onert/onert.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/ops.h"
#include "ir/symbolic/emptiness.h"

#include <algorithm>
#include <array>
#include <set>

namespace circlet::checkers {
namespace {

using enum Builtin;

/// With a last step of 1, the kernel copies whole rows. It copies the first row even if the result
/// has none, as in `x[0:0, :]`.
Predicate sliceKeepsARow() {
    return checkOp<SliceOp>(Obstacle::EmptyTensor, "writes past its result if that has no rows",
                            [](const SliceOp& op, const Candidate& /*candidate*/) {
                                const Dims rows = subrange(op.size, 0, std::ssize(op.size) - 1);
                                return op.step.back() != 1 ||
                                       std::ranges::none_of(rows, mayTurnEmpty);
                            });
}

bool mayBeDeferred(Values pending, const GraphView& graph) {
    std::set<NodeId> seen;
    while (!pending.empty()) {
        const NodeId id = pending.back().node;
        pending.pop_back();
        if (!seen.insert(id).second) {
            continue;
        }
        if (defersAllocation(graph.node(id))) {
            return true;
        }
        std::ranges::copy(graph.node(id).op.operands(), std::back_inserter(pending));
    }
    return false;
}

/// The operands from position `first` on have their memory before the run. One that follows a
/// dynamic size or control flow does not, even if its own shape is static.
Predicate operandsAreNotDeferred(int first) {
    return check(Obstacle::DeferredAllocation, "crashes on an operand that follows a dynamic size",
                 [first](const Candidate& candidate) {
                     return !mayBeDeferred(operandsFrom(first, candidate), candidate.graph);
                 });
}

/// The first operand certainly gets its memory during the run.
Predicate firstOperandIsDeferred() {
    return check(Obstacle::DeferredAllocation,
                 "crashes unless its first operand is as dynamic as the rest",
                 [](const Candidate& candidate) {
                     const Value first = candidate.node.op.operands().front();
                     return candidate.graph.producer<MakeDynamicOp>(first) != nullptr;
                 });
}

Predicate branchResultsAreDynamic() {
    return checkOp<IfOp>(
        Obstacle::StaticBranchResults,
        "corrupts memory unless every result of its branches is dynamic",
        [](const IfOp& op, const Candidate&) {
            return std::ranges::all_of(
                std::array{op.thenBranch, op.elseBranch}, [](const Region& branch) {
                    return std::ranges::all_of(branch->outputs, [&](const Output& output) {
                        return branch->producer<MakeDynamicOp>(output.value);
                    });
                });
        });
}

Predicate loopAlwaysRuns() {
    return checkOp<WhileOp>(Obstacle::ZeroIterations,
                            "fails on the run after one without iterations",
                            [](const WhileOp& op, const Candidate&) { return op.runsAtLeastOnce; });
}

void avoidEmptyOperands(Target& t) {
    t.require({Add, Sub, Mul, Div, Pow, FloorDiv, FloorMod, Maximum, Minimum, Equal, NotEqual, Less,
               LessEqual, LogicalAnd, LogicalOr, SelectV2},
              neverBroadcastsToEmpty());
    t.require({Range, StridedSlice, Transpose, Mean, Sum, ReduceMax, ReduceProd, ReduceAny,
               ReduceAll, Softmax},
              dataIsNeverEmpty());

    t.require({StridedSlice}, sliceKeepsARow());
    t.require({BatchMatMul}, operandsAreNeverEmpty(0));
    t.require({FullyConnected}, operandsAreNeverEmpty(1));
    t.require({DepthwiseConv2D, AveragePool2D, MaxPool2D, ResizeBilinear}, batchIsNeverEmpty());
}

/// If an operand is allocated during the run, the kernel must allocate its result then too.
void avoidDeferredOperands(Target& t) {
    // These kernels never allocate during the run.
    t.require({LogSoftmax, DepthToSpace, SpaceToDepth}, operandsAreNotDeferred(0));
    // These look only at their first two operands to decide.
    t.require({Conv2D, DepthwiseConv2D, FullyConnected},
              operandsAreNotDeferred(2) || firstOperandIsDeferred());
}

} // namespace

Defects onertDefects() {
    return {
        Defect::DeferredAllocation,  Defect::DynamicOutputSignatures, Defect::EarlyShapeInference,
        Defect::EmptyOperands,       Defect::FlattenedDenseResults,   Defect::FreedOutputs,
        Defect::FreedRegionOperands, Defect::StaticBranchResults,     Defect::ZeroIterationLoops,
    };
}

void addOnertDefects(Target& target) {
    if (target.has(Defect::EmptyOperands)) {
        avoidEmptyOperands(target);
    }
    if (target.has(Defect::DeferredAllocation)) {
        avoidDeferredOperands(target);
    }
    if (target.has(Defect::StaticBranchResults)) {
        target.require({If}, branchResultsAreDynamic());
    }
    if (target.has(Defect::ZeroIterationLoops)) {
        target.require({While}, loopAlwaysRuns());
    }
}

} // namespace circlet::checkers
