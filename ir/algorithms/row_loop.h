#pragma once

#include "ir/build/control_flow.h"
#include "ir/build/expr.h"

// Loops that read or write one row of a tensor in each iteration.
//
// A runtime copies what a While carries in every iteration, and onert also what it captures. One
// loop over all rows would take quadratic time, so a long one is strip-mined: it becomes a nest of
// loops, in which the inner ones see only a short strip of the rows.
namespace circlet {

/// Copying so many elements takes no longer than an iteration's overhead.
inline constexpr std::int64_t kCheapCopy = 1 << 14;

/// The type of a loop's rows. A size is missing if only the body can tell it.
struct RowType {
    DType dtype;
    std::vector<std::optional<Dim>> sizes;
    bool isJoined = false; ///< The rows may differ in length, and make one vector.
};

struct RowLoop {
    /// What one iteration gives.
    struct Step {
        Exprs carried;
        Exprs rows;
    };

    std::optional<Dim> count; ///< The number of iterations, if that is known beforehand.
    bool runsAtLeastOnce = false;
    bool stripMines = true;
    Exprs initial;
    Exprs scanned; ///< Each has a row for every iteration along its first axis, or more.
    std::vector<RowType> rowTypes;
    /// Like the body, it gets an i32 scalar that counts from 0.
    std::function<Expr(const Expr& index, const Exprs& carried)> condition;
    /// It also gets that row of each scanned tensor.
    std::function<Step(const Expr& index, const Exprs& carried, const Exprs& rows)> body;
};

/// Gives the last carried values, and each of the body's rows stacked along a new first axis.
/// Without a count or with a missing size it makes symbols, which only an importer can.
/// `changing` is as for buildWhile.
RowLoop::Step buildRowLoop(Builder& b, const RowLoop& loop, ChangingSizes& changing);

/// Applies `map` to `count` blocks of `size` rows, one after another, and gives as many rows of
/// type `row` as each input has. The blocks must cover the inputs; rows of zeros fill the last.
Expr mapBlocks(const Exprs& inputs, const Dim& count, const Dim& size, const Type& row,
               const std::function<Expr(const Exprs& blocks)>& map);

} // namespace circlet
