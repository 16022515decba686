#pragma once

#include "apps/library/convert.h"
#include "ir/graph/module.h"

namespace circlet {

/// The operators of a graph that the passes are done with, by the position of their ONNX node.
std::map<int, NodeCost> nodeCostsOf(const Module& module, const checkers::Target& target);

} // namespace circlet
