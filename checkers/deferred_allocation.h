#pragma once

#include "ir/graph/graph.h"

namespace circlet::checkers {

/// Whether onert may put off sizing the node's results until the run, whatever its operands are. It
/// then does so for all that follows them.
bool defersAllocation(const Node& node);

} // namespace circlet::checkers
