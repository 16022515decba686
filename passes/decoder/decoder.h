#pragma once

#include "ir/graph/graph.h"

namespace circlet::passes {

/// The keys or the values of one layer: an input, and an output that is longer by the new tokens.
struct Cache {
    NodeId input = 0;
    NodeId extended = 0; ///< The Concat or UpdateCache that gives the output.
    int axis = 0;        ///< The one that grows.
    bool holdsKeys = false;
};

/// The parts of a language model's graph, as exporters write it.
struct Decoder {
    NodeId tokens = 0;
    std::vector<NodeId> positions;
    std::optional<NodeId> mask; ///< Says which tokens, old and new, are not padding.
    std::vector<Cache> caches;  ///< In the order of their inputs.
    Value logits;
};

/// Goes by what the graph does with each input. Fails with Reason::NoFixedCache if it is no
/// decoder.
Decoder findDecoder(const Graph& graph);

} // namespace circlet::passes
