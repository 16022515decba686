#pragma once

#include "passes/sizes/infer_shapes.h"

namespace circlet {

/// What the sizes of inputs that are not empty must meet for the main graph to run, in Python's
/// syntax: `height % 4 == 0`.
std::vector<std::string> conditionsOf(const passes::SolvedGraph& solved);

} // namespace circlet
