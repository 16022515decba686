#pragma once

#include "ir/graph/graph.h"

namespace circlet::passes {

/// The keys or the values of one layer: an input, and an output that has the new tokens too.
struct Cache {
    NodeId input = 0;
    NodeId extended = 0;    ///< The Concat or UpdateCache that appends them.
    int axis = 0;           ///< The one that grows.
    std::size_t output = 0; ///< Its position. It may hold only a part of `extended`.
    /// The model keeps no more than so many of the latest entries.
    std::optional<std::int64_t> window;
    bool holdsKeys = false;
};

/// The parts of a language model's graph, as exporters write it.
struct Decoder {
    NodeId tokens = 0;
    std::vector<NodeId> positions;
    std::optional<NodeId> mask; ///< Says which tokens, old and new, are not padding.
    std::vector<Cache> caches;  ///< In the order of their inputs.
    std::size_t logits = 0;     ///< The position of that output.
};

/// Goes by what the graph does with each input. Fails with Reason::NoFixedCache if it is no
/// decoder.
Decoder findDecoder(const Graph& graph);

} // namespace circlet::passes
