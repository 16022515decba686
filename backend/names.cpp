#include "backend/names.h"

#include "ir/ops/structure.h"

#include <fmt/format.h>

namespace circlet::backend {

Names::Names(const Module& module) {
    for (const auto& [name, graph] : module.entries) {
        for (const Node& node : std::span(graph.nodes).first(graph.inputCount())) {
            timesWanted_[node.op.as<InputOp>()->name] = 1;
        }
        for (const Output& output : graph.outputs) {
            timesWanted_[output.name] = 1;
        }
    }
}

std::string Names::claim(const Node& node, std::string_view role) {
    // Where the exporter recorded no module, the node's own name is the best there is.
    std::string scope;
    if (node.origin) {
        scope = node.origin->modulePath.empty() ? node.origin->node : node.origin->modulePath;
    }
    std::string name =
        unique(scope.empty() ? std::string(role) : fmt::format("{}::{}", scope, role));
    if (node.origin && !node.origin->op.empty()) {
        origins_.emplace_back(name, node.origin);
    }
    return name;
}

std::string Names::unique(const std::string& wanted) {
    int& count = timesWanted_[wanted];
    if (count++ == 0) {
        return wanted;
    }
    while (true) {
        std::string numbered = fmt::format("{}_{}", wanted, count - 1);
        if (timesWanted_.try_emplace(numbered, 1).second) {
            return numbered;
        }
        ++count;
    }
}

std::string roleOfOperand(const Node& node, Value operand, std::string_view operatorRole) {
    std::string_view field = "input";
    node.op.readFields([&](std::string_view name, FieldRef reference) {
        if (Value* const* value = std::get_if<Value*>(&reference); value && **value == operand) {
            field = name;
        }
    });
    return field == "weight" || field == "bias" ? std::string(field)
                                                : fmt::format("{}.{}", operatorRole, field);
}

} // namespace circlet::backend
