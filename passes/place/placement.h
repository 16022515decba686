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
    struct SourceOp {
        Origin origin;         ///< Blank for the one unit that holds the operators of no ONNX node.
        bool isOpaque = false; ///< Whether the limits on core ops pass over its operators.
        checkers::Violations asWritten; ///< Of the limits on ONNX ops, which no rewrite can mend.

        // The pass fills these in.
        Side side = Side::Neither;
        checkers::Violations violations;
        checkers::Violations repaired; ///< Those that it had until it was rewritten.
    };

    /// Units that run in one go. Each segment needs only those before it.
    struct Segment {
        Side side = Side::Neither;
        std::set<std::size_t> sourceOps;
        double multiplyAdds = 0;
    };

    /// The first units are `nodes`, in their order.
    Placement(checkers::Profile device, const std::vector<SourceNode>& nodes);

    /// For a graph without its model: a unit for each origin, and no limits on ONNX ops.
    Placement(checkers::Profile device, const Graph& graph);

    std::size_t sourceOpOf(const Node& node) const;
    bool isOnDevice(const Node& node) const {
        return sourceOps[sourceOpOf(node)].side == Side::Device;
    }
    double multiplyAdds(Side side) const;

    checkers::Profile profile;
    std::vector<SourceOp> sourceOps;
    std::vector<Segment> segments;
    /// The operators of the file on each side.
    std::map<Side, std::int64_t> operators;

private:
    std::map<int, std::size_t> byPosition_;
};

} // namespace circlet::passes
