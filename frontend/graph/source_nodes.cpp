#include "frontend/graph/source_nodes.h"

#include <onnx/defs/schema.h>

namespace circlet::frontend {
namespace {

using Settings = std::vector<SourceNode::Setting>;

constexpr std::int64_t kMaxSettingSize = 64;

template <class Items>
Settings settingsOf(const Items& items) {
    return {items.begin(), items.end()};
}

std::optional<Settings> settingsOf(const onnx::AttributeProto& attribute) {
    switch (attribute.type()) {
    case onnx::AttributeProto::INT:
        return Settings{attribute.i()};
    case onnx::AttributeProto::FLOAT:
        return Settings{attribute.f()};
    case onnx::AttributeProto::STRING:
        return Settings{attribute.s()};
    case onnx::AttributeProto::INTS:
        return settingsOf(attribute.ints());
    case onnx::AttributeProto::FLOATS:
        return settingsOf(attribute.floats());
    case onnx::AttributeProto::STRINGS:
        return settingsOf(attribute.strings());
    default:
        return std::nullopt;
    }
}

std::optional<Settings> settingsOf(const SourceTensor& input) {
    if (!input.value || input.value->size() > kMaxSettingSize) {
        return std::nullopt;
    }
    return isFloat(input.value->dtype()) ? settingsOf(input.value->reals())
                                         : settingsOf(input.value->integers());
}

const onnx::OpSchema* schemaOf(const onnx::NodeProto& node, const NameScope& scope) {
    const auto opset = scope.opsets.find(canonicalDomain(node.domain()));
    return opset == scope.opsets.end()
               ? nullptr
               : onnx::OpSchemaRegistry::Schema(node.op_type(), static_cast<int>(opset->second),
                                                std::string(opset->first));
}

} // namespace

void SourceNodes::enter(const onnx::NodeProto& node, const Origin& origin, const OriginPtr& outer) {
    std::optional<std::size_t> parent;
    if (outer && byPosition_.contains(outer->position)) {
        parent = byPosition_.at(outer->position);
    }
    const auto [place, isNew] = byPlace_.try_emplace({parent, &node}, nodes_.size());
    if (isNew) {
        nodes_.push_back({.origin = origin,
                          .parent = parent,
                          .domain = std::string(canonicalDomain(node.domain()))});
    }
    nodes_[place->second].positions.push_back(origin.position);
    byPosition_[origin.position] = place->second;
}

void SourceNodes::describe(const onnx::NodeProto& node, const Origin& origin,
                           std::vector<SourceTensor> inputs, std::vector<SourceTensor> outputs,
                           const NameScope& scope) {
    SourceNode& described = nodes_[byPosition_.at(origin.position)];
    if (const onnx::OpSchema* schema = schemaOf(node, scope)) {
        for (const auto& [name, attribute] : schema->attributes()) {
            if (attribute.default_value.has_type()) {
                described.settings[name] = settingsOf(attribute.default_value);
            }
        }
        for (std::size_t at = 0; at < std::min(inputs.size(), schema->inputs().size()); ++at) {
            if (!inputs[at].name.empty()) {
                described.settings[schema->inputs()[at].GetName()] = settingsOf(inputs[at]);
            }
        }
    }
    for (const auto& attribute : node.attribute()) {
        if (const auto* value = scope.resolve(attribute)) {
            described.settings[attribute.name()] = settingsOf(*value);
        }
    }
    described.inputs = std::move(inputs);
    described.outputs = std::move(outputs);
}

std::map<std::string, std::set<std::string>> settingNames() {
    std::map<std::string, std::set<std::string>> names;
    for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas_with_history()) {
        std::set<std::string>& own = names[schema.Name()];
        for (const auto& [name, attribute] : schema.attributes()) {
            own.insert(name);
        }
        for (const auto& input : schema.inputs()) {
            own.insert(input.GetName());
        }
    }
    return names;
}

} // namespace circlet::frontend
