#pragma once

#include "ir/graph/graph.h"

// The text form of a graph, which holds all that the passes read. docs/opt.md describes it.
//
//   symbol batch [1, 64]
//   graph {
//     %0 = input(name=x, type=f32[batch, 8]) : f32[batch, 8]
//     %1 = unary(kind=Exp, input=%0) : f32[batch, 8] @(op=Exp, node=exp1, position=1)
//     return y: %1
//   }
//
// Fields at their default are left out. The parser also takes names for numbers (`%x`), and infers
// the types after the colon if they are missing.
namespace circlet {

std::string toText(const Graph& graph);

/// Gives exactly the nodes that the text states, none folded or merged. An Error names the line.
Graph parseGraph(std::string_view text);

} // namespace circlet
