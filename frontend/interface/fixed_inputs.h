#pragma once

#include "ir/build/builder.h"
#include "ir/ops/structure.h"

namespace circlet::frontend {

/// What --value makes of an input. A dynamic dim takes the size of its namesake among `others`.
Expr fixedInput(const InputOp& input, double value, const Types& others, Builder& b);

/// Leaves out the inputs that nothing reads, and whose sizes nothing needs.
Graph withoutUnusedInputs(Graph graph);

} // namespace circlet::frontend
