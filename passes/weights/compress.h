#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// The rules of compressWeights.
Rules compressionRules();

/// Stores the float weights of layers and embeddings in the format that the user has chosen. A
/// weight with several uses has one encoding, which the writer stores once. Without a choice, f16
/// weights stay f16 if the target reads that.
Graph compressWeights(Graph graph, const PassContext& context);

/// Computes the graph's compressed weights up to the first that is rounded, so that `log` tells
/// whether any is before a file is written.
void encodeUntilRounded(const Graph& graph, const WeightLog& log);

} // namespace circlet::passes
