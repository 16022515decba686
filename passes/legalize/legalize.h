#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// A rule that applies to nodes that the target rejects for one reason. It never restates the
/// condition: the target's table alone says what is wrong.
struct Remedy {
    Reason reason;
    Rule rule;
};
using Remedies = std::vector<Remedy>;

// One table for each file in this folder.
Remedies controlFlowRemedies();
Remedies convolutionRemedies();
Remedies elementwiseRemedies();
Remedies indexingRemedies();
Remedies kernelLimitRemedies();
Remedies longSumRemedies();
Remedies movementRemedies();
Remedies poolingRemedies();
Remedies rankRemedies();
Remedies reductionRemedies();
Remedies runTimeRemedies();
Remedies substituteRemedies();
Remedies typeRemedies(const PassOptions& options);
Remedies wideIntegerRemedies();

/// Whether repairing it changes which axes an op works along, and so must precede the layout.
bool isStructural(Reason reason);

/// Applies the first remedy that fits to each rejected node, and again to what that makes.
Graph applyRemedies(Graph graph, const Remedies& remedies, const PassContext& context);

Graph legalizeStructure(Graph graph, const PassContext& context);
Graph legalize(Graph graph, const PassContext& context);

} // namespace circlet::passes
