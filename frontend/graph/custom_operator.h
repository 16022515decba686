#pragma once

#include "frontend/graph/name_scope.h"
#include "frontend/graph/onnx_node.h"

namespace circlet::frontend {

/// `DOMAIN.OP`, or only the op in ONNX's own domain.
std::string qualifiedName(std::string_view domain, std::string_view op);

/// The type that the model declares for a tensor, with a fresh symbol for each dim that --dim
/// leaves dynamic. None unless that is a tensor's, with a shape and a dtype that circlet has.
std::optional<Type> declaredType(std::string_view name, const NameScope& scope, GraphImporter& b);

/// Defines each dynamic dim of a result that has such a type as a size of that result.
void bindDeclaredSizes(const Expr& result);

/// Passes the node to a kernel of the application's. Its attributes must hold their own values.
Exprs importCustom(const onnx::NodeProto& node, const OnnxNode::Inputs& inputs,
                   const NameScope& scope, GraphImporter& b);

} // namespace circlet::frontend
