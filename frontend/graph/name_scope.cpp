#include "frontend/graph/name_scope.h"

#include "ir/support/error.h"

#include <onnx/onnx_pb.h>

namespace circlet::frontend {

void NameScope::declare(const onnx::GraphProto& graph) {
    for (const auto& tensor : graph.initializer()) {
        define(tensor.name(), {&tensor});
    }
    for (const auto& tensor : graph.sparse_initializer()) {
        define(tensor.values().name(), {&tensor});
    }
    for (const auto* list : {&graph.value_info(), &graph.output()}) {
        for (const auto& info : *list) {
            declaredTypes[info.name()] = &info.type();
        }
    }
}

void NameScope::define(std::string_view name, Binding binding) {
    if (!name.empty() && !values.emplace(name, binding).second) {
        fail(Reason::MalformedModel, "the value '{}' is defined twice", name);
    }
}

const NameScope::Binding& NameScope::lookUp(std::string_view name) const {
    if (const auto found = values.find(name); found != values.end()) {
        return found->second;
    }
    if (!parent) {
        fail(Reason::MalformedModel, "the value '{}' is used but never defined", name);
    }
    return parent->lookUp(name);
}

const onnx::AttributeProto* NameScope::resolve(const onnx::AttributeProto& attribute) const {
    if (attribute.ref_attr_name().empty()) {
        return &attribute;
    }
    const auto found = arguments.find(attribute.ref_attr_name());
    return found != arguments.end() ? found->second : nullptr;
}

} // namespace circlet::frontend
