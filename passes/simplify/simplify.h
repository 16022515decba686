#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

// One table for each file in this folder.
Rules arithmeticRules();
Rules gatedActivationRules();
Rules layerRules();
Rules attentionRules();
Rules inputFoldingRules();
Rules normalizationRules();
Rules rearrangementRules();
Rules activationRules();
Rules integerGateRules();
Rules paddingRules();

Rules simplifications();
/// The simplifications and the fusions.
Rules allSimplifications();

Graph simplify(Graph graph, const PassContext& context);
/// Leaves alone what legalizeStructure has done.
Graph simplifyKeepingStructure(Graph graph, const PassContext& context);
/// Also fuses activations, and makes nothing that the target rejects.
Graph fuseKeepingLegal(Graph graph, const PassContext& context);

} // namespace circlet::passes
