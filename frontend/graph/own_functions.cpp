#include "frontend/graph/own_functions.h"

#include "frontend/graph/name_scope.h"
#include "ir/support/limits.h"

#include <onnx/onnx_pb.h>

#include <algorithm>

namespace circlet::frontend {

OwnFunctions::OwnFunctions(const onnx::ModelProto& model) {
    for (const onnx::FunctionProto& function : model.functions()) {
        functions_[{canonicalDomain(function.domain()), function.name(), function.overload()}] =
            &function;
    }
}

const onnx::FunctionProto* OwnFunctions::calledBy(const onnx::NodeProto& node) const {
    const auto found =
        functions_.find({canonicalDomain(node.domain()), node.op_type(), node.overload()});
    return found != functions_.end() ? found->second : nullptr;
}

std::int64_t OwnFunctions::expandedSize(Nodes nodes, int depth) {
    if (depth > limits::kNesting) { // The import reports that, and recursion too.
        return 0;
    }
    std::int64_t size = std::ssize(nodes);
    for (const onnx::NodeProto* node : nodes) {
        for (const onnx::AttributeProto& attribute : node->attribute()) {
            size += expandedSize(nodesOf(attribute.g()), depth + 1);
        }
        if (const onnx::FunctionProto* function = calledBy(*node)) {
            if (sizes_.try_emplace(function, 0).second) {
                sizes_[function] = expandedSize(nodesOf(*function), depth + 1);
            }
            size += sizes_[function];
        }
    }
    return std::min(size, limits::kNodes + 1);
}

} // namespace circlet::frontend
