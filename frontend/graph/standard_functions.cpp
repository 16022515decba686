#include "frontend/graph/standard_functions.h"

#include "frontend/graph/name_scope.h"
#include "frontend/interface/onnx_types.h"

#include <onnx/defs/schema.h>

namespace circlet::frontend {
namespace {

std::optional<onnx::FunctionProto> buildBody(const onnx::OpSchema& schema,
                                             const onnx::NodeProto& node,
                                             const OnnxNode::Inputs& inputs) {
    if (schema.HasFunction()) {
        return *schema.GetFunction(schema.function_opset_versions().back());
    }
    std::vector<onnx::TypeProto> types(inputs.size());
    for (std::size_t position = 0; position < inputs.size(); ++position) {
        if (const auto& input = inputs[position]) {
            toTypeProto(input->tensor().type(), types[position]);
        }
    }
    onnx::FunctionProto body;
    const onnx::FunctionBodyBuildContextImpl context(node, types);
    const bool built = schema.BuildContextDependentFunction(
        context, body, schema.context_dependent_function_opset_versions().back());
    return built ? std::optional(std::move(body)) : std::nullopt;
}

} // namespace

std::optional<onnx::FunctionProto> standardFunction(const onnx::NodeProto& node, std::int64_t opset,
                                                    const OnnxNode::Inputs& inputs) {
    const std::string domain(canonicalDomain(node.domain()));
    const onnx::OpSchema* schema =
        onnx::OpSchemaRegistry::Schema(node.op_type(), static_cast<int>(opset), domain);
    if (!schema || (!schema->HasFunction() && !schema->HasContextDependentFunction())) {
        return std::nullopt;
    }
    for (const auto& attribute : node.attribute()) {
        if (!schema->attributes().contains(attribute.name())) {
            fail(Reason::UnsupportedAttribute, "the attribute '{}' is not supported",
                 attribute.name());
        }
    }

    std::optional<onnx::FunctionProto> body;
    try {
        schema->Verify(node);
        body = buildBody(*schema, node, inputs);
    } catch (const std::exception& error) {
        fail(Reason::InvalidNode, "{}", error.what());
    }
    if (!body) {
        fail(Reason::UnsupportedAttribute,
             "ONNX defines no expansion for these attributes and inputs");
    }
    for (const auto& [name, attribute] : schema->attributes()) {
        if (attribute.default_value.has_type()) {
            *body->add_attribute_proto() = attribute.default_value;
        }
    }
    return body;
}

} // namespace circlet::frontend
