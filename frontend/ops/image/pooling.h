#pragma once

#include "frontend/graph/onnx_node.h"

namespace circlet::frontend {

/// AveragePool with the node's attributes, on any channels-first image.
Expr averagePool(OnnxNode& node, const Expr& x);

} // namespace circlet::frontend
