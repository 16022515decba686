#pragma once

#include "passes/sizes/infer_shapes.h"

namespace circlet {

/// What the sizes of inputs that are not empty must meet for the main graph to run, in Python's
/// syntax: `height % 4 == 0`. The premises are those of its import.
std::vector<std::string> conditionsOf(const passes::SolvedGraph& solved, const Dims& premises);

} // namespace circlet
