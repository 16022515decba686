#pragma once

#include "ir/graph/infer.h"
#include "ir/symbolic/symbol.h"
#include "passes/schedule/scheduler.h"

namespace circlet::passes {

Symbols inputSymbolsOf(const Graph& graph);

/// Replaces symbols everywhere, and infers all types again.
Graph withSymbols(Graph graph, const Symbols& values);

/// The equalities that the ops need and that could not be proved. Only the main graph's: what a
/// branch implies need not hold when it is not taken.
std::vector<Equality> impliedEqualities(const Graph& graph);

/// One side of `difference == 0` in lowest terms, without the factors that all terms share and that
/// cannot turn out 0.
Dim withoutCommonFactors(Dim difference);

struct SolvedGraph {
    Graph graph;
    Symbols replacements; ///< For each symbol that is gone.
};

/// Uses the equalities that ops imply: where one fixes an input's symbol, as `total == past + new`
/// does, that symbol is replaced everywhere, and all types are inferred again.
SolvedGraph solveSizes(Graph graph);

/// solveSizes as a pass, which also solves each branch of an If for itself. It then raises the
/// least value of each symbol to what the windows of convolutions and pools need, so that later
/// passes know that their images are not empty.
Graph inferShapes(Graph graph, const PassContext& context);

} // namespace circlet::passes
