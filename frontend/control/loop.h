#pragma once

#include "frontend/graph/onnx_node.h"

#include <functional>
#include <optional>

// What Loop, Scan and the recurrent ops have in common.
namespace circlet::frontend {

/// What one iteration gives.
struct Iteration {
    Data carried;
    Exprs rows;
    std::optional<Expr> goesOn; ///< A bool scalar; without one, the loop does go on.
    Ints joined; ///< The rows that a While puts end to end. They are vectors of any length.
};

struct Loop {
    std::optional<Dim> count;   ///< The greatest number of iterations.
    std::optional<Expr> starts; ///< A bool scalar; without one, the loop does start.
    Data initial;
    Exprs scanned; ///< Each has a row for every iteration, or more.
    bool collectsRows = true;
    /// Takes an i32 scalar that counts from 0, and that row of each scanned tensor. It is called
    /// several times, so it only builds.
    std::function<Iteration(const Expr& index, const Data& carried, const Exprs& rows)> body;

    /// The body, on the rows at `index`.
    Iteration iterate(const Expr& index, const Data& carried) const;
};

struct LoopResults {
    Data carried;
    Exprs stacks; ///< For each row, those of all iterations along a new first axis.
};

/// Builds a While or, if the length is static and the user or a sequence needs it, straight code.
LoopResults buildLoop(OnnxNode& node, const Loop& loop);

} // namespace circlet::frontend
