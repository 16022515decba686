#pragma once

#include "ir/build/builder.h"

#include <map>

namespace circlet {

/// Repeats a region's nodes in the graph being built, and gives its outputs. The nodes in `given`
/// are not repeated, but have those values. A region that binds sizes may be in a model only once.
Exprs inlineRegion(Builder& b, const Graph& region, const Exprs& arguments,
                   const std::map<NodeId, Expr>& given = {});

} // namespace circlet
