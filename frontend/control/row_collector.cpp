#include "frontend/control/row_collector.h"

#include "ir/build/control_flow.h"
#include "ir/build/expr.h"
#include "ir/ops/movement.h"
#include "ir/support/limits.h"

#include <utility>

namespace circlet::frontend {

RowCollector::RowCollector(RowType type, const std::optional<Dim>& count) : type_(std::move(type)) {
    // Runtimes update slices of floats only.
    if (!count || !isFloat(type_.dtype)) {
        return;
    }
    Dim rowLength = 1;
    for (const auto& size : type_.sizes) {
        if (!size) {
            return;
        }
        rowLength = rowLength * *size;
    }
    buffer_ = Shape{max(*count, 1), rowLength};
}

Exprs RowCollector::initialState(Builder& b) const {
    Exprs state{filled(b, type_.dtype, buffer_.value_or(Shape{1}), 0)};
    for (const auto& size : type_.sizes) {
        if (!size) {
            state.push_back(b.integers(DType::I32, {0}));
        }
    }
    return state;
}

Exprs RowCollector::nextState(const Exprs& state, const Expr& index, const Expr& row) const {
    Builder& b = row.builder();
    if (buffer_) {
        const Expr update = reshape(row, withElement(*buffer_, 0, 1));
        const Expr start = index * b.integers(DType::I32, {1, 0});
        return {b.add(UpdateSliceOp{state.front(), update, start})};
    }
    Exprs next{concat({state.front(), reshape(row, {row.type().elementCount()})}, 0)};
    for (int axis = 0; axis < row.rank(); ++axis) {
        if (!type_.sizes[axis]) {
            next.push_back(b.sizes(DType::I32, {row.dim(axis)}));
        }
    }
    return next;
}

Expr RowCollector::stack(const Exprs& state, const Dim& count) const {
    Shape shape{count};
    auto carriedSize = state.begin() + 1;
    for (const auto& size : type_.sizes) {
        shape.push_back(size ? *size : bindSize(*carriedSize++, {0, limits::kDim}));
    }
    const Expr& all = state.front();
    return reshape(buffer_ ? slice(all, 0, 0, count) : slice(all, 0, 1, product(shape)), shape);
}

} // namespace circlet::frontend
