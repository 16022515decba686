#pragma once

#include "passes/schedule/context.h"

// What the stages of the pipeline establish. Each function describes the first place where its
// invariant does not hold, or gives nothing.
namespace circlet::passes {

using Finding = std::optional<std::string>;

Finding findForeignFloat(const Graph& graph, const checkers::Target& target);
Finding findStructuralRejection(const Graph& graph, const checkers::Target& target);
Finding findUnloweredInteger(const Graph& graph, const checkers::Target& target);
Finding findRejection(const Graph& graph, const checkers::Target& target);
Finding findUnloweredSize(const Graph& graph, const checkers::Target& target);
Finding findUnwritableNode(const Graph& graph, const checkers::Target& target);

} // namespace circlet::passes
