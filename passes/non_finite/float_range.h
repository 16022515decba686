#pragma once

#include "ir/graph/graph.h"

#include <limits>

// Interval arithmetic in f32, to prove that a tensor holds no infinity or NaN.
namespace circlet::passes {

/// What the elements of an f32 tensor can be; by default, anything.
struct FloatRange {
    float lo = -std::numeric_limits<float>::infinity();
    float hi = std::numeric_limits<float>::infinity();
    bool mayBeNaN = true;

    /// The greatest that an element's magnitude can be.
    float magnitude() const;
    bool mayBeInfinite() const;
    /// Subnormals count, since runtimes may flush them.
    bool mayBeZero() const;
};
using FloatRanges = std::span<const FloatRange>;

FloatRange hull(FloatRanges ranges);

/// The range of a node's first result, from those of its float operands. The results of
/// convolutions and matrix products are assumed to be finite, and far from overflow.
FloatRange rangeOf(const Node& node, const GraphView& graph, FloatRanges operands);

/// Whether the op may divide by zero, or meet another pole, as the logarithm does at zero.
bool mayMeetPole(const Op& op, FloatRanges operands);

} // namespace circlet::passes
