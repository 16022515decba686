#pragma once

#include "frontend/graph/node_order.h"

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <tuple>

namespace onnx {
class FunctionProto;
class ModelProto;
} // namespace onnx

namespace circlet::frontend {

/// The functions that a model defines itself, and those in the user's files, which win.
class OwnFunctions {
public:
    OwnFunctions(const onnx::ModelProto& model, const std::vector<std::filesystem::path>& files);
    OwnFunctions(const OwnFunctions&) = delete;
    OwnFunctions& operator=(const OwnFunctions&) = delete;
    ~OwnFunctions();

    /// Null if the node calls none of them.
    const onnx::FunctionProto* calledBy(const onnx::NodeProto& node) const;
    bool isUsers(const onnx::FunctionProto* function) const;
    /// The user's functions, as `DOMAIN.OP`.
    std::vector<std::string> usersNames() const;
    /// Refuses a node that has an attribute which the user's function for it does not declare.
    void requireAttributesDeclared(const onnx::NodeProto& node) const;

    /// The number of nodes once all calls are expanded, or any number past the limit.
    std::int64_t expandedSize(Nodes nodes, int depth = 0);

private:
    /// The domain, the name and the overload.
    using Key = std::tuple<std::string_view, std::string_view, std::string_view>;

    std::vector<onnx::FunctionProto> users_;
    std::map<Key, const onnx::FunctionProto*> functions_;
    std::map<const onnx::FunctionProto*, std::int64_t> sizes_;
};

} // namespace circlet::frontend
