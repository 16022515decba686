#pragma once

#include "checkers/profile/profile.h"

namespace circlet::passes {

enum class Side : std::uint8_t {
    Neither, ///< The node was folded or fused, and has no operator of its own.
    Device,
    Host,
};

/// Which parts of a model an accelerator runs. An ONNX node goes to one side with all its
/// operators.
class Placement {
public:
    struct Unit {
        Origin origin;        ///< Blank for the one unit that holds the operators of no ONNX node.
        bool isWhole = false; ///< Whether the limits on core ops pass over its operators.
        checkers::Breaches asWritten; ///< Of the limits on ONNX ops, which no rewrite can mend.

        // The pass fills these in.
        Side side = Side::Neither;
        checkers::Breaches breaches;
        checkers::Breaches mended; ///< Those that it had until it was rewritten.
    };

    /// Units that run in one go. Each segment needs only those before it.
    struct Segment {
        Side side = Side::Neither;
        std::set<std::size_t> units;
        double multiplyAdds = 0;
    };

    /// The first units are `nodes`, in their order.
    Placement(checkers::Profile device, const std::vector<SourceNode>& nodes);

    /// For a graph without its model: a unit for each origin, and no limits on ONNX ops.
    Placement(checkers::Profile device, const Graph& graph);

    std::size_t unitOf(const Node& node) const;
    bool isOnDevice(const Node& node) const { return units[unitOf(node)].side == Side::Device; }
    double multiplyAdds(Side side) const;

    checkers::Profile profile;
    std::vector<Unit> units;
    std::vector<Segment> segments;

private:
    std::map<int, std::size_t> byPosition_;
};

} // namespace circlet::passes
