#pragma once

#include "checkers/obstacle.h"
#include "passes/schedule/scheduler.h"

namespace circlet::passes {

// One table for each file in this folder.
Rules compositeRemedies();
Rules bitwiseRemedies();
Rules controlFlowRemedies();
Rules convolutionRemedies();
Rules elementwiseRemedies();
Rules indexingRemedies();
Rules integerRemedies();
Rules kernelLimitRemedies();
Rules longSumRemedies();
Rules matrixRemedies();
Rules movementRemedies();
Rules poolingRemedies();
Rules rankRemedies();
Rules reductionRemedies();
Rules typeRemedies();
Rules wideIntegerRemedies();

/// Whether repairing it changes which axes an op works along, and so must precede the layout.
bool isStructural(Obstacle obstacle);

/// In the order in which they are tried.
Rules allRemedies();
Rules structuralRemedies();

// These apply the first remedy that fits to each rejected node, and again to what that makes.
Graph legalizeStructure(Graph graph, const PassContext& context);
Graph legalize(Graph graph, const PassContext& context);

} // namespace circlet::passes
