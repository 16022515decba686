#pragma once

#include "frontend/graph/onnx_node.h"

#include <functional>
#include <string>
#include <vector>

namespace circlet::frontend {

using GateFunction = std::function<Expr(const Expr&)>;

/// The functions that a recurrent op's attributes name, for one direction after the other.
/// `defaults` are those of one direction.
std::vector<GateFunction> readActivations(OnnxNode& node, const std::vector<std::string>& defaults,
                                          int directionCount);

} // namespace circlet::frontend
