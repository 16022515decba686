#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

// Other ways to compute one op. A form never says when it pays: the target's costs do.
Rules convolutionForms();
Rules elementwiseForms();
Rules integerForms();
Rules movementForms();
Rules reductionForms();

Rules allForms();

/// Gives each node a form that is clearly faster on the target, if it has one.
Graph chooseForms(Graph graph, const PassContext& context);

} // namespace circlet::passes
