#pragma once

#include "ir/graph/module.h"

namespace circlet::passes {

/// Makes one constant of large ones that hold the same elements, so that the file stores them once.
/// Exporters repeat a tied embedding for the output layer, and each entry point brings its own
/// copies of the weights.
Module shareEqualWeights(Module module);

} // namespace circlet::passes
