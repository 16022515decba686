#pragma once

#include "checkers/target.h"

namespace circlet::checkers {

Target oneTarget();
void addIntegerKernelsOfOne(Target& target);

// These two reject with a warning, so they come after every condition that a file must meet.

/// What the interpreter and the quantiser ask of a static float graph.
void addCalibrationLimits(Target& target);
/// Where the compiler's shape inference keeps a dynamic dim.
void addDynamicDimLimits(Target& target);

} // namespace circlet::checkers
