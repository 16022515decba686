#pragma once

#include "passes/schedule/scheduler.h"

// Passes that fit the graph as a whole to the target and the format.
namespace circlet::passes {

/// Where the target cannot be fed an empty tensor, leaves out the inputs that always are one.
Graph dropEmptyInputs(Graph graph, const PassContext& context);

/// Turns draws into hashes of a seed input or, with consent, of a constant. Otherwise they need a
/// kernel of the target's.
Graph lowerRandom(Graph graph, const PassContext& context);

/// Computes the float or integer types that the target lacks in ones that it has.
Graph lowerFloats(Graph graph, const PassContext& context);
Graph lowerIntegers(Graph graph, const PassContext& context);

/// Gives each output a tensor of its own, since a tensor has only one name.
Graph separateOutputs(Graph graph, const PassContext& context);

/// Computes the symbolic sizes that kernels need, each once, from the tensors that define their
/// symbols. No ShapeExpr or Bind is left.
Graph lowerShapes(Graph graph, const PassContext& context);

} // namespace circlet::passes
