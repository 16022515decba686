#pragma once

#include "frontend/graph/name_scope.h"
#include "ir/source_node.h"

#include <set>

namespace onnx {
class NodeProto;
}

namespace circlet::frontend {

/// Describes the nodes that the importer comes across, each once.
class SourceNodes {
public:
    /// Notes that the node is being imported as `origin`, within the node that `outer` came from.
    void enter(const onnx::NodeProto& node, const Origin& origin, const OriginPtr& outer);
    /// Fills in the node that was entered as `origin`, once `scope` has its outputs.
    void describe(const onnx::NodeProto& node, const Origin& origin,
                  std::vector<SourceTensor> inputs, std::vector<SourceTensor> outputs,
                  const NameScope& scope);

    std::vector<SourceNode> take() && { return std::move(nodes_); }

private:
    std::vector<SourceNode> nodes_;
    std::map<std::pair<std::optional<std::size_t>, const onnx::NodeProto*>, std::size_t> byPlace_;
    std::map<int, std::size_t> byPosition_;
};

/// For each operator that ONNX defines, the names that `SourceNode::settings` has in any opset.
std::map<std::string, std::set<std::string>> settingNames();

} // namespace circlet::frontend
