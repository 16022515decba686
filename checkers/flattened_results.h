#pragma once

#include "ir/graph/graph.h"

namespace circlet::checkers {

/// Whether the graph's outputs stay the same if every Dense gives its result as a matrix of rows.
bool toleratesFlattenedDense(const Graph& graph);

} // namespace circlet::checkers
