#pragma once

#include "checkers/obstacle.h"
#include "passes/schedule/scheduler.h"

// The cures of the runtimes' defects. Each has the file of its defect's name, which describes it.
// None changes the graph of a target that lacks the defect.
namespace circlet::passes {

// Remedies, for the nodes that a target rejects because of the defect.
Rules cachedWeightRemedies();
Rules deferredAllocationRemedies();
Rules emptyOperandRemedies();
Rules staticBranchResultRemedies();
Rules zeroIterationLoopRemedies();

// Parts of separateOutputs, which copies an output that one of these two finds at risk.
bool isConstantOutput(Value output, const GraphView& graph, const checkers::Target& target);
bool isFreedOutput(Value output, const Editor& editor, const checkers::Target& target);
void cureFreedRegionOperands(Editor& editor, const checkers::Target& target);

// A pass of the stage `lower`.
Graph cureDeferredAllocation(Graph graph, const PassContext& context);

// Passes of the stage `workarounds`.
Graph cureBranchStorage(Graph graph, const PassContext& context);
Graph cureEarlyShapeInference(Graph graph, const PassContext& context);
Graph cureEmptyOutputs(Graph graph, const PassContext& context);
Graph cureInPlaceReshapes(Graph graph, const PassContext& context);
Graph cureReallocatedOutputs(Graph graph, const PassContext& context);
Graph cureStaleShapes(Graph graph, const PassContext& context);

} // namespace circlet::passes
