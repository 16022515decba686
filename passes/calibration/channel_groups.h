#pragma once

#include "passes/calibration/activations.h"

namespace circlet::passes {

/// Tensors whose channels, along the last axis, can all be divided by the same positive factors.
/// The layers that give them divide, those that read them multiply, and the ops between do not
/// mind.
struct ChannelGroup {
    std::vector<NodeId> tensors; ///< The first is a layer's, and its key is the group's.
    std::vector<NodeId> producers;
    std::vector<NodeId> readers;
    /// Whether further ops must undo the factors: for the gate of a swish, or on a shortcut.
    bool needsOps = false;
};

std::vector<ChannelGroup> findChannelGroups(const Activations& activations);

} // namespace circlet::passes
