#include "frontend/control/sequence.h"

#include "ir/build/expr.h"
#include "ir/support/error.h"

#include <algorithm>
#include <iterator>

namespace circlet::frontend {
namespace {

Expr asRow(const Expr& element, const Type& expected) {
    require(element.dtype() == expected.dtype, "a sequence holds both {} and {}", expected.dtype,
            element.dtype());
    if (element.shape() != expected.shape) {
        fail(Reason::DynamicShape,
             "a sequence that is built or indexed at run time needs elements of one shape, not {} "
             "and {}",
             expected, element.type());
    }
    return unsqueeze(element, 0);
}

/// Checks a position, which may count from the end, against the `count` that there are.
Dim fromFront(const Dim& position, const Dim& length, const Dim& count) {
    Dim index = position + isLess(position, 0) * length;
    require(!provablyLess(index, 0) && !provablyLessEqual(count, index),
            "position {} is outside a sequence of length {}", position, length);
    return index;
}

Exprs partsOf(const Datum& datum) {
    if (datum.isAbsent()) {
        return {};
    }
    return datum.isTensor() ? Exprs{datum.tensor()} : datum.sequence().parts();
}

} // namespace

Sequence Sequence::ofStack(const Expr& stack) {
    Sequence sequence(Exprs{stack});
    sequence.isStack_ = true;
    return sequence;
}

Sequence Sequence::ofRows(const Expr& rows) {
    const Expr spare = filled(rows.builder(), rows.dtype(), withElement(rows.shape(), 0, 1), 0);
    return ofStack(concat({spare, rows}, 0));
}

Dim Sequence::length() const {
    return isStack_ ? max(stack().dim(0) - 1, 0) : Dim(std::ssize(parts_));
}

const Exprs& Sequence::elements() const {
    if (isStack_) {
        fail(Reason::DynamicShape, "the length of the sequence is not known at conversion");
    }
    return parts_;
}

std::optional<Type> Sequence::elementType() const {
    if (parts_.empty()) {
        return std::nullopt;
    }
    const Type& first = parts_.front().type();
    return isStack_ ? first.withShape(withoutElement(first.shape, 0)) : first;
}

Expr Sequence::rows() const {
    if (isStack_) {
        return slice(stack(), 0, 1, length());
    }
    require(!parts_.empty(), "the sequence is empty");
    Exprs all;
    for (const Expr& element : parts_) {
        all.push_back(asRow(element, parts_.front().type()));
    }
    return concat(all, 0);
}

Expr Sequence::at(const Expr& position) const {
    if (isStack_) {
        return gather(stack(), wrapIndices(position, length()) + 1, 0);
    }
    if (const Constant* known = position.constant()) {
        return parts_[fromFront(known->integers().front(), length(), length()).value()];
    }
    const Expr all = rows();
    return gather(all, wrapIndices(position, length()), 0);
}

Sequence Sequence::inserting(const Dim& position, const Expr& element) const {
    const Dim index = fromFront(position, length(), length() + 1);
    if (isList() && index.isStatic()) {
        Exprs longer = parts_;
        longer.insert(longer.begin() + index.value(), element);
        return Sequence(std::move(longer));
    }
    const Type type = elementType().value_or(element.type());
    const Expr before = stacked(element.builder(), type).stack();
    const Expr row = asRow(element, type);
    if (index == length()) {
        return ofStack(concat({before, row}, 0));
    }
    // The new row goes to the end first, and those after its place each move back by one.
    const Expr places = iota(element.builder(), DType::I32, before.dim(0) + 1);
    const Expr shifted = places - cast(less(index + 1, places), DType::I32);
    const Expr sources = where(equal(places, index + 1), before.dim(0), shifted);
    return ofStack(gather(concat({before, row}, 0), sources, 0));
}

Sequence Sequence::erasing(const Dim& position) const {
    require(!parts_.empty(), "the sequence is empty");
    const Dim index = fromFront(position, length(), length());
    if (isList() && index.isStatic()) {
        return Sequence(withoutElement(parts_, index.value()));
    }
    Builder& b = parts_.front().builder();
    const Expr before = isStack_ ? stack() : ofRows(rows()).stack();
    const Expr places = iota(b, DType::I32, length());
    return ofStack(gather(before, places + cast(less(index, places), DType::I32), 0));
}

Sequence Sequence::stacked(Builder& b, const Type& element) const {
    if (isStack_) {
        return *this;
    }
    return parts_.empty() ? ofStack(filled(b, element.dtype, concatenated({1}, element.shape), 0))
                          : ofRows(rows());
}

Sequence Sequence::withParts(Exprs parts) const {
    return isStack_ ? ofStack(parts.front()) : Sequence(std::move(parts));
}

Exprs flatten(const Data& data) {
    Exprs tensors;
    for (const Datum& datum : data) {
        tensors = concatenated(std::move(tensors), partsOf(datum));
    }
    return tensors;
}

Data unflatten(const Data& pattern, const Exprs& tensors) {
    Data data;
    std::ptrdiff_t next = 0;
    for (const Datum& datum : pattern) {
        const std::ptrdiff_t end = next + std::ssize(partsOf(datum));
        if (datum.isSequence()) {
            data.emplace_back(datum.sequence().withParts(subrange(tensors, next, end)));
        } else {
            data.push_back(datum.isTensor() ? Datum(tensors[next]) : Datum());
        }
        next = end;
    }
    return data;
}

bool haveSameStructure(const Datum& a, const Datum& b) {
    if (a.isSequence() && b.isSequence()) {
        return a.sequence().isList() == b.sequence().isList() &&
               a.sequence().parts().size() == b.sequence().parts().size();
    }
    return a.isTensor() == b.isTensor() && a.isAbsent() == b.isAbsent();
}

Exprs tensorsOf(const Data& data) {
    Exprs tensors;
    std::ranges::transform(data, std::back_inserter(tensors), &Datum::tensor);
    return tensors;
}

} // namespace circlet::frontend
