#pragma once

#include "ir/graph/module.h"
#include "passes/schedule/context.h"

namespace circlet::passes {

/// Gives a decoder a cache of `cachePositions` entries, which each step updates in place. The graph
/// then takes `tokens`, `input_pos` and the caches, and gives the last token's `logits` and the
/// caches. The number of tokens stays dynamic.
Graph fixCache(Graph graph, const PassContext& context);

/// From the result of fixCache: `decode`, and a `prefill` for each of the user's lengths. All their
/// shapes are static.
Module decoderEntryPoints(const Graph& graph, const PassOptions& options);

} // namespace circlet::passes
