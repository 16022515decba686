#pragma once

#include "frontend/graph/onnx_node.h"

#include <onnx/onnx_pb.h>

namespace circlet::frontend {

/// The body that the ONNX standard gives for an op, if it has one, with the defaults of its
/// attributes in `attribute_proto`. `node` has its own attributes, not references.
std::optional<onnx::FunctionProto> standardFunction(const onnx::NodeProto& node, std::int64_t opset,
                                                    const OnnxNode::Inputs& inputs);

} // namespace circlet::frontend
