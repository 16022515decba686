#pragma once

#include "passes/non_finite/float_range.h"

#include <map>

namespace circlet::passes {

/// What is known of one value, and what must be right about it.
struct Need {
    FloatRange range;
    bool infinity = false;
    bool nan = false;
    bool hugeMask = false; ///< A finite stand-in for infinity, such as -1e30.
};

struct GraphNeeds {
    std::vector<std::vector<Need>> results;            ///< By node.
    std::map<NodeId, std::vector<GraphNeeds>> regions; ///< In the order of Op::regions.

    const Need& of(Value value) const { return results[value.node][value.index]; }
};

/// Finds the values that can hold infinity or NaN and must keep them. These lie on a path
/// - to a test for them: `x != x`, or a comparison with infinity;
/// - from a pole, such as a division by zero, or from an infinite constant, to an output;
/// - for NaN alone, from an input to an output, by elementwise ops and moves;
/// - from a huge constant to a sigmoid, which must then give 0 or 1.
/// Paths lead on through comparisons. Convolutions and matrix products end them.
GraphNeeds findNeeds(const Graph& graph);

} // namespace circlet::passes
