#include "frontend/graph/own_functions.h"

#include "frontend/file/function_file.h"
#include "frontend/graph/custom_operator.h"
#include "frontend/graph/name_scope.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"

#include <onnx/onnx_pb.h>

#include <algorithm>

namespace circlet::frontend {

OwnFunctions::OwnFunctions(const onnx::ModelProto& model,
                           const std::vector<std::filesystem::path>& files) {
    for (const std::filesystem::path& file : files) {
        std::ranges::move(readFunctions(file), std::back_inserter(users_));
    }
    const auto add = [&](const onnx::FunctionProto& function) {
        functions_[{canonicalDomain(function.domain()), function.name(), function.overload()}] =
            &function;
    };
    std::ranges::for_each(model.functions(), add);
    std::ranges::for_each(users_, add);
}

OwnFunctions::~OwnFunctions() = default;

bool OwnFunctions::isUsers(const onnx::FunctionProto* function) const {
    return std::ranges::any_of(users_, [&](const auto& own) { return &own == function; });
}

std::vector<std::string> OwnFunctions::usersNames() const {
    std::vector<std::string> names;
    for (const onnx::FunctionProto& function : users_) {
        names.push_back(qualifiedName(function.domain(), function.name()));
    }
    return names;
}

void OwnFunctions::requireAttributesDeclared(const onnx::NodeProto& node) const {
    const onnx::FunctionProto* called = calledBy(node);
    for (const onnx::AttributeProto& attribute : node.attribute()) {
        if (isUsers(called) && !declaresAttribute(*called, attribute.name())) {
            fail(Reason::BadFunctions, "the function that defines it has no attribute '{}'",
                 attribute.name());
        }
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
