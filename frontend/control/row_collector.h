#pragma once

#include "ir/build/builder.h"

#include <optional>
#include <vector>

namespace circlet::frontend {

/// The type of a scan output's rows. A size is missing if only the loop's body can tell it.
struct RowType {
    DType dtype;
    std::vector<std::optional<Dim>> sizes;
};

/// Collects one row from each iteration of a While, in values that the loop carries.
///
/// If their number and shape are known beforehand, they are written into a buffer. Otherwise they
/// are appended to a vector, which starts with a spare element since a runtime may not take an
/// empty tensor; the missing sizes are carried beside it.
class RowCollector {
public:
    RowCollector(RowType type, const std::optional<Dim>& count);

    Exprs initialState(Builder& b) const;
    Exprs nextState(const Exprs& state, const Expr& index, const Expr& row) const;
    /// The rows along a new first axis, from the state after `count` iterations.
    Expr stack(const Exprs& state, const Dim& count) const;

private:
    RowType type_;
    std::optional<Shape> buffer_;
};

} // namespace circlet::frontend
