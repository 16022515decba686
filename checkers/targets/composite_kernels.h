#pragma once

#include "checkers/predicate.h"

// Where the kernels of the composite ops compute just what their records say.
namespace circlet::checkers {

Predicate blocksAreDcr();
/// RESIZE_NEAREST_NEIGHBOR finds its pixels in f32, and for 8-bit data in fixed point.
Predicate findsTheNearestPixels();
/// MIRROR_PAD neither crops nor reflects twice.
Predicate reflectsOnce();

} // namespace circlet::checkers
