#include "frontend/control/sequence.h"

#include "ir/algorithms/sort.h"
#include "ir/build/control_flow.h"
#include "ir/build/expr.h"
#include "ir/support/limits.h"

#include <algorithm>
#include <iterator>

namespace circlet::frontend {
namespace {

/// Checks a position, which may count from the end, against the `count` that there are.
Dim fromFront(const Dim& position, const Dim& length, const Dim& count) {
    Dim index = position + isLess(position, 0) * length;
    require(!provablyLess(index, 0) && !provablyLessEqual(count, index),
            "position {} is outside a sequence of length {}", position, length);
    return index;
}

/// Joins rows along their first axis, each padded to the greatest size on every other.
Expr concatPadded(Exprs rows) {
    Shape greatest = rows.front().shape();
    for (const Expr& row : rows) {
        std::ranges::transform(greatest, row.shape(), greatest.begin(),
                               [](const Dim& a, const Dim& b) { return max(a, b); });
    }
    for (Expr& row : rows) {
        Dims after(row.rank(), 0);
        for (int axis = 1; axis < row.rank(); ++axis) {
            after[axis] = greatest[axis] - row.dim(axis);
        }
        row = pad(row, Dims(row.rank(), 0), after, 0);
    }
    return concat(rows, 0);
}

Expr withSpareRow(const Expr& rows) {
    return concat({filled(rows.builder(), rows.dtype(), withElement(rows.shape(), 0, 1), 0), rows},
                  0);
}

/// The start of `x` on one axis, up to a size that is only known at run time.
Expr trimmed(const Expr& x, int axis, const Expr& size) {
    return slice(x, axis, 0, bindSize(size, {0, std::min(x.dim(axis).bounds().hi, limits::kDim)}));
}

Exprs copyOf(std::span<const Expr> parts) {
    return {parts.begin(), parts.end()};
}

Exprs partsOf(const Datum& datum) {
    if (datum.isAbsent()) {
        return {};
    }
    return datum.isTensor() ? Exprs{datum.tensor()} : copyOf(datum.sequence().parts());
}

} // namespace

ElementType::ElementType(const Type& type)
    : dtype(type.dtype), sizes(type.shape.begin(), type.shape.end()) {}

ElementType ElementType::joined(const ElementType& other) const {
    require(dtype == other.dtype, "a sequence holds both {} and {}", dtype, other.dtype);
    if (rank() != other.rank()) {
        fail(Reason::UnknownRank,
             "a sequence that is built or indexed at run time holds the ranks {} and {}", rank(),
             other.rank());
    }
    ElementType both = *this;
    for (int axis = 0; axis < rank(); ++axis) {
        if (sizes[axis] != other.sizes[axis]) {
            both.sizes[axis].reset();
        }
    }
    return both;
}

Ints ElementType::raggedAxes() const {
    Ints axes = range(0, rank());
    std::erase_if(axes, [&](std::int64_t axis) { return sizes[axis].has_value(); });
    return axes;
}

Sequence::Sequence(std::optional<ElementType> stackedType, Exprs parts)
    : count_(parts.size()), storage_(std::make_shared<Exprs>(std::move(parts))),
      stackedType_(std::move(stackedType)) {}

Sequence::Sequence(Exprs elements) : Sequence(std::nullopt, std::move(elements)) {}

Sequence Sequence::ofRows(const Expr& rows) {
    return {rows.type().withShape(withoutElement(rows.shape(), 0)), {withSpareRow(rows)}};
}

Sequence Sequence::ofSplit(const Expr& x, int axis, const Expr& sizes, const Dim& greatest) {
    Builder& b = x.builder();
    const Expr rowSizes = withSpareRow(sizes);
    const Expr starts = b.add(CumSumOp{.input = rowSizes, .axis = 0, .exclusive = true});
    // What lies past a part's end is its padding. One more slice gives the last parts some too.
    const Dims none(x.rank(), 0);
    const Expr longer = pad(x, none, withElement(none, axis, 1), 0);
    const Expr indices =
        minimum(unsqueeze(starts, 1) + iota(b, DType::I32, max(greatest, 1)), x.dim(axis));
    ElementType type = x.type();
    type.sizes[axis].reset();
    return {std::move(type), {moveAxis(gather(longer, indices, axis), axis, 0), rowSizes}};
}

Dim Sequence::length() const {
    return isList() ? Dim(std::ssize(parts())) : max(stack().dim(0) - 1, 0);
}

std::optional<ElementType> Sequence::elementType() const {
    if (!isList() || parts().empty()) {
        return stackedType_;
    }
    ElementType common = parts().front().type();
    for (const Expr& element : parts()) {
        common = common.joined(element.type());
    }
    return common;
}

ElementType Sequence::requireElementType() const {
    const auto type = elementType();
    if (!type) {
        throw EmptySequence();
    }
    return *type;
}

Expr Sequence::sizesAlong(int axis) const {
    const Ints ragged = stackedType_.value().raggedAxes();
    if (const auto found = std::ranges::find(ragged, axis); found != ragged.end()) {
        return parts()[1 + (found - ragged.begin())];
    }
    Builder& b = stack().builder();
    return minimum(iota(b, DType::I32, stack().dim(0)), 1) * stack().dim(axis + 1);
}

Expr Sequence::at(const Expr& position) const {
    if (const Constant* known = position.constant(); known && isList() && !parts().empty()) {
        return parts()[fromFront(known->integers().front(), length(), length()).value()];
    }
    const ElementType type = requireElementType();
    const Sequence all = stacked(position.builder(), type);
    const Expr row = wrapIndices(position, length()) + 1;
    Expr element = gather(all.stack(), row, 0);
    for (const std::int64_t axis : type.raggedAxes()) {
        const int index = static_cast<int>(axis);
        element = trimmed(element, index, gather(all.sizesAlong(index), row, 0));
    }
    return element;
}

Sequence Sequence::appending(std::span<const Expr> elements) const {
    Builder& b = stack().builder();
    Exprs rows{stack()};
    for (const Expr& element : elements) {
        rows.push_back(unsqueeze(element, 0));
    }
    Exprs tensors{concatPadded(rows)};
    for (const std::int64_t axis : stackedType_.value().raggedAxes()) {
        Exprs sizes{sizesAlong(static_cast<int>(axis))};
        for (const Expr& element : elements) {
            sizes.push_back(b.sizes(DType::I32, {element.dim(axis)}));
        }
        tensors.push_back(concat(sizes, 0));
    }
    return withParts(std::move(tensors));
}

Sequence Sequence::withRows(const Expr& indices) const {
    Exprs tensors;
    for (const Expr& part : parts()) {
        tensors.push_back(gather(part, indices, 0));
    }
    return withParts(std::move(tensors));
}

Sequence Sequence::inserting(const Dim& position, const Expr& element) const {
    const Dim index = fromFront(position, length(), length() + 1);
    if (isList() && index.isStatic()) {
        const bool sharesStorage = index == std::ssize(*storage_);
        Sequence longer = sharesStorage ? *this : Sequence(copyOf(parts()));
        longer.storage_->insert(longer.storage_->begin() + index.value(), element);
        ++longer.count_;
        return longer;
    }
    Builder& b = element.builder();
    const ElementType type = elementType().value_or(element.type()).joined(element.type());
    Sequence longer = stacked(b, type).appending(Exprs{element});
    if (index == length()) {
        return longer;
    }
    // The new row has gone to the end, and those after its place each move back by one.
    const Dim count = longer.stack().dim(0);
    const Expr places = iota(b, DType::I32, count);
    const Expr shifted = places - cast(less(index + 1, places), DType::I32);
    return longer.withRows(where(equal(places, index + 1), count - 1, shifted));
}

Sequence Sequence::erasing(const Dim& position) const {
    if (parts().empty()) {
        throw EmptySequence();
    }
    const Dim index = fromFront(position, length(), length());
    if (isList() && index.isStatic()) {
        return Sequence(withoutElement(copyOf(parts()), index.value()));
    }
    Builder& b = parts().front().builder();
    const Expr places = iota(b, DType::I32, length());
    return stacked(b, requireElementType())
        .withRows(places + cast(less(index, places), DType::I32));
}

Expr Sequence::concatenation(std::int64_t givenAxis, bool addsAxis) const {
    const ElementType type = requireElementType();
    const int axis = normalizeAxis(givenAxis, type.rank() + (addsAxis ? 1 : 0));
    if (isList()) {
        Exprs tensors;
        for (const Expr& part : parts()) {
            tensors.push_back(addsAxis ? unsqueeze(part, axis) : part);
        }
        return concat(tensors, axis);
    }

    // On every axis but the one that is joined, the elements must have the size of the last.
    Builder& b = stack().builder();
    Expr rows = stack();
    for (const std::int64_t ragged : type.raggedAxes()) {
        if (const int other = static_cast<int>(ragged); addsAxis || other != axis) {
            rows = trimmed(rows, other + 1, slice(sizesAlong(other), 0, length(), 1));
        }
    }
    const bool isPadded = !addsAxis && !type.sizes[axis];
    const Expr moved = moveAxis(isPadded ? rows : slice(rows, 0, 1, length()), 0, axis);
    if (addsAxis) {
        return moved;
    }
    const Dim& width = moved.dim(axis + 1);
    const Dim total = moved.dim(axis) * width;
    const Expr joined =
        reshape(moved, withElement(withoutElement(moved.shape(), axis), axis, total));
    if (!isPadded) {
        return joined;
    }
    const Expr isOwn = less(iota(b, DType::I32, width), unsqueeze(sizesAlong(axis), 1));
    return gather(joined, truePositions(reshape(isOwn, {total})), axis);
}

Sequence Sequence::stacked(Builder& b, const ElementType& type) const {
    Exprs tensors;
    if (!isList()) {
        tensors.push_back(stack());
        for (const std::int64_t axis : type.raggedAxes()) {
            tensors.push_back(sizesAlong(static_cast<int>(axis)));
        }
        return {type, std::move(tensors)};
    }
    Shape spare{1};
    for (const std::optional<Dim>& size : type.sizes) {
        spare.push_back(size.value_or(1));
    }
    tensors.push_back(filled(b, type.dtype, spare, 0));
    tensors.insert(tensors.end(), type.raggedAxes().size(), b.integers(DType::I32, {0}));
    return Sequence(type, std::move(tensors)).appending(parts());
}

Sequence Sequence::withParts(Exprs parts) const {
    return {stackedType_, std::move(parts)};
}

bool Sequence::isHeldLike(const Sequence& other) const {
    return stackedType_ == other.stackedType_ && parts().size() == other.parts().size();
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
        return a.sequence().isHeldLike(b.sequence());
    }
    return a.isTensor() == b.isTensor() && a.isAbsent() == b.isAbsent();
}

Exprs tensorsOf(const Data& data) {
    Exprs tensors;
    std::ranges::transform(data, std::back_inserter(tensors), &Datum::tensor);
    return tensors;
}

} // namespace circlet::frontend
