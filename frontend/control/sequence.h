#pragma once

#include "frontend/graph/datum.h"
#include "ir/support/error.h"

#include <optional>
#include <utility>

namespace circlet::frontend {

/// What all elements of a sequence have in common. A size is missing where they may differ.
struct ElementType {
    ElementType(const Type& type);

    /// The type that holds the elements of both. Refuses those of different ranks.
    ElementType joined(const ElementType& other) const;
    Ints raggedAxes() const;
    int rank() const { return static_cast<int>(sizes.size()); }
    bool operator==(const ElementType&) const = default;

    DType dtype;
    std::vector<std::optional<Dim>> sizes;
};

/// A node needs an element of a list that is known to have none, so it cannot run.
class EmptySequence : public Error {
public:
    EmptySequence() : Error(Reason::InvalidNode, "the sequence is empty") {}
};

/// An ONNX sequence. One whose length is known at conversion is a list of its elements. Any other
/// is a stack: one tensor with the elements along its first axis. Where their sizes may differ,
/// they are padded to the greatest, and a vector for that axis holds their own. A stack starts with
/// a spare row, since a runtime may not take an empty tensor.
class Sequence {
public:
    explicit Sequence(Exprs elements);
    /// The slices of `rows` along its first axis.
    static Sequence ofRows(const Expr& rows);
    /// The parts of `x` along `axis`, from an i32 vector of their sizes. None exceeds `greatest`.
    static Sequence ofSplit(const Expr& x, int axis, const Expr& sizes, const Dim& greatest);

    bool isList() const { return !stackedType_; }
    Dim length() const;
    /// Nothing for an empty list.
    std::optional<ElementType> elementType() const;

    /// `position` is a scalar; a negative one counts from the end.
    Expr at(const Expr& position) const;
    Sequence inserting(const Dim& position, const Expr& element) const;
    Sequence erasing(const Dim& position) const;
    /// The elements joined along `axis`, which is a new one if `addsAxis`.
    Expr concatenation(std::int64_t axis, bool addsAxis) const;
    /// The same sequence as a stack of this type, which must hold its elements.
    Sequence stacked(Builder& b, const ElementType& type) const;

    /// The tensors that it is held in.
    std::span<const Expr> parts() const { return std::span(*storage_).first(count_); }
    Sequence withParts(Exprs parts) const;
    /// Whether the parts of one can stand for those of the other.
    bool isHeldLike(const Sequence& other) const;

private:
    Sequence(std::optional<ElementType> stackedType, Exprs parts);

    ElementType requireElementType() const;
    const Expr& stack() const { return parts().front(); }
    /// Of a stack: each row's own size on an axis of the elements, in i32.
    Expr sizesAlong(int axis) const;
    Sequence appending(std::span<const Expr> elements) const;
    Sequence withRows(const Expr& indices) const;

    std::size_t count_;
    /// The elements; or the stack, and then the sizes for each ragged axis. A list that is made by
    /// appending shares them with the shorter one, so a chain of appends takes linear memory.
    std::shared_ptr<Exprs> storage_;
    std::optional<ElementType> stackedType_;
};

/// The tensors that hold the data, as they pass into and out of a region.
Exprs flatten(const Data& data);
/// Data of the same structure as `pattern`, held in other tensors.
Data unflatten(const Data& pattern, const Exprs& tensors);
bool haveSameStructure(const Datum& a, const Datum& b);

/// Refuses the node unless each datum is a tensor.
Exprs tensorsOf(const Data& data);

} // namespace circlet::frontend
