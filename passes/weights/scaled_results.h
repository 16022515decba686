#pragma once

#include "ir/ops/network.h"
#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// What a layer does after its product. `bias` may be absent.
Expr withBiasAndActivation(const Expr& product, Value bias, Activation activation);

/// For weights that are scaled by channel on every run: scales the layer's results instead, unless
/// there are more of those.
Rules resultScalingRules();

} // namespace circlet::passes
