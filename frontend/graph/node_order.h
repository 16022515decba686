#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace onnx {
class NodeProto;
}

namespace circlet::frontend {

using Nodes = std::span<const onnx::NodeProto* const>;

/// The nodes of a graph or a function.
template <class Body>
Nodes nodesOf(const Body& body) {
    return {body.node().data(), static_cast<std::size_t>(body.node_size())};
}

/// The node's inputs, and what its subgraphs take from the graphs around them.
std::vector<std::string_view> namesRead(const onnx::NodeProto& node);

/// The nodes with each one after those whose outputs it reads, also from within its subgraphs.
/// Keeps their order if it already is so. Refuses cycles and values that are defined twice.
std::vector<const onnx::NodeProto*> inDependencyOrder(Nodes nodes);

} // namespace circlet::frontend
