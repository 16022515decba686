#pragma once

#include "frontend/graph/datum.h"

#include <optional>
#include <utility>

namespace circlet::frontend {

/// An ONNX sequence. One whose length is known at conversion is a list of its elements. Any other
/// is a stack: one tensor with the elements along its first axis, so they all have one shape. A
/// stack starts with a spare row, since a runtime may not take an empty tensor.
class Sequence {
public:
    explicit Sequence(Exprs elements) : parts_(std::move(elements)) {}
    /// The slices of `rows` along its first axis.
    static Sequence ofRows(const Expr& rows);

    bool isList() const { return !isStack_; }
    Dim length() const;
    /// Refuses the node unless it is a list.
    const Exprs& elements() const;
    /// Nothing for an empty list.
    std::optional<Type> elementType() const;
    /// The elements along a new first axis.
    Expr rows() const;

    /// `position` is a scalar; a negative one counts from the end.
    Expr at(const Expr& position) const;
    Sequence inserting(const Dim& position, const Expr& element) const;
    Sequence erasing(const Dim& position) const;
    /// The same sequence as a stack of elements of this type.
    Sequence stacked(Builder& b, const Type& element) const;

    /// The tensors that it is held in.
    const Exprs& parts() const { return parts_; }
    Sequence withParts(Exprs parts) const;

private:
    static Sequence ofStack(const Expr& stack);
    const Expr& stack() const { return parts_.front(); }

    Exprs parts_;
    bool isStack_ = false;
};

/// The tensors that hold the data, as they pass into and out of a region.
Exprs flatten(const Data& data);
/// Data of the same structure as `pattern`, held in other tensors.
Data unflatten(const Data& pattern, const Exprs& tensors);
bool haveSameStructure(const Datum& a, const Datum& b);

/// Refuses the node unless each datum is a tensor.
Exprs tensorsOf(const Data& data);

} // namespace circlet::frontend
