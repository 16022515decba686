#include "ir/ops/movement.h"

#include "ir/build/expr.h"
#include "ir/graph/infer.h"
#include "ir/support/error.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace circlet {
namespace {

std::int64_t countBefore(const Constant& constant, int axis) {
    return product(toDims(constant.shape()), 0, axis).value();
}

Constant concatenate(Operands parts, int axis) {
    Ints shape = withElement(parts.front().shape(), axis, 0);
    std::vector<std::vector<std::byte>> sources;
    for (const Constant& part : parts) {
        shape[axis] += part.shape()[axis];
        sources.push_back(part.bytes());
    }
    const std::int64_t rows = countBefore(parts.front(), axis);
    std::vector<std::byte> bytes;
    for (std::int64_t row = 0; row < rows; ++row) {
        for (const auto& source : sources) {
            const std::int64_t length = std::ssize(source) / rows;
            bytes.insert(bytes.end(), source.begin() + (row * length),
                         source.begin() + ((row + 1) * length));
        }
    }
    return Constant::fromBytes(parts.front().dtype(), std::move(shape), std::move(bytes));
}

bool fitsInMemory(const Type& result) {
    return provablyLessEqual(result.elementCount(), kMaxEagerElements);
}

} // namespace

Type ReshapeOp::infer(InferContext& context) const {
    const Type& type = context.type(input);
    require(!provablyDifferent(type.elementCount(), product(shape)), "cannot reshape {} to [{}]",
            type, fmt::join(shape, ", "));
    context.equate(type.elementCount(), product(shape), "the element counts");
    return type.withShape(shape);
}

Constant ReshapeOp::evaluate(Operands operands, const Type& result) {
    return operands[0].reshaped(toInts(result.shape));
}

std::optional<Expr> ReshapeOp::fold(Builder& b) const {
    if (b[input].shape() == shape) {
        return b[input];
    }
    if (const auto* inner = b[input].producer<ReshapeOp>()) {
        return reshape(b[inner->input], shape);
    }
    return std::nullopt;
}

Type TransposeOp::infer(InferContext& context) const {
    const Type& type = context.type(input);
    require(permutation.rank() == type.rank() && permutation.isValid(),
            "[{}] is no order of the axes of {}", fmt::join(permutation.axes, ", "), type);
    return type.withShape(permutation.apply(type.shape));
}

Constant TransposeOp::evaluate(Operands operands, const Type& /*result*/) const {
    return operands[0].transposed(permutation);
}

std::optional<Expr> TransposeOp::fold(Builder& b) const {
    if (permutation.isIdentity()) {
        return b[input];
    }
    if (const auto* inner = b[input].producer<TransposeOp>()) {
        return transpose(b[inner->input], inner->permutation.then(permutation));
    }
    return std::nullopt;
}

Type BroadcastOp::infer(InferContext& context) const {
    const Type& type = context.type(input);
    const auto reaches = [](const Dim& from, const Dim& to) {
        return !provablyDifferent(from, 1) || !provablyDifferent(from, to);
    };
    require(std::ranges::equal(type.shape, shape, reaches), "cannot broadcast {} to [{}]", type,
            fmt::join(shape, ", "));
    return type.withShape(shape);
}

Constant BroadcastOp::evaluate(Operands operands, const Type& result) {
    return operands[0].broadcastTo(toInts(result.shape));
}

std::optional<Expr> BroadcastOp::fold(Builder& b) const {
    if (b[input].shape() == shape) {
        return b[input];
    }
    if (const auto* inner = b[input].producer<BroadcastOp>()) {
        return broadcastTo(b[inner->input], shape);
    }
    return std::nullopt;
}

Type SliceOp::infer(InferContext& context) const {
    const Type& type = context.type(input);
    const std::size_t rank = type.shape.size();
    require(begin.size() == rank && size.size() == rank && step.size() == rank,
            "expected bounds for each axis of {}", type);
    for (std::size_t axis = 0; axis < rank; ++axis) {
        require(step[axis] != 0, "a step is 0");
        for (const Dim& index : {begin[axis], begin[axis] + (size[axis] - 1) * step[axis]}) {
            const bool outside =
                provablyLess(index, 0) || provablyLessEqual(type.shape[axis], index);
            require(!outside || !provablyLess(0, size[axis]), "index {} is outside axis {} of {}",
                    index, axis, type);
        }
    }
    return type.withShape(size);
}

std::optional<Constant> SliceOp::evaluate(Operands operands, const Type& /*result*/) const {
    return isStatic(begin) ? std::optional(operands[0].sliced(toInts(begin), toInts(size), step))
                           : std::nullopt;
}

std::optional<Expr> SliceOp::fold(Builder& b) const {
    const Expr x = b[input];
    const auto isWhole = [&](std::int64_t axis) {
        return keeps(static_cast<int>(axis), x.shape());
    };
    if (std::ranges::all_of(range(0, x.rank()), isWhole)) {
        return x;
    }
    const auto* inner = x.producer<SliceOp>();
    if (!inner) {
        return std::nullopt;
    }
    SliceOp both = *inner;
    both.size = size;
    for (int axis = 0; axis < x.rank(); ++axis) {
        both.begin[axis] = inner->begin[axis] + begin[axis] * inner->step[axis];
        both.step[axis] = (Dim(inner->step[axis]) * step[axis]).value();
    }
    return b.add(std::move(both));
}

Type ConcatOp::infer(InferContext& context) const {
    require(!inputs.empty(), "nothing to concatenate");
    Type result = context.typeWithAxis(inputs.front(), axis);
    for (const Value input : std::span(inputs).subspan(1)) {
        const Type& next = context.type(input);
        require(next.rank() == result.rank() && next.dtype == result.dtype &&
                    next.quantization == result.quantization,
                "cannot concatenate {} and {}", context.type(inputs.front()), next);
        for (int index = 0; index < result.rank(); ++index) {
            Dim& size = result.shape[index];
            size = index == axis ? size + next.shape[index]
                                 : context.equate(size, next.shape[index], "sizes beside the axis");
        }
    }
    return result;
}

std::optional<Constant> ConcatOp::evaluate(Operands operands, const Type& result) const {
    return fitsInMemory(result) ? std::optional(concatenate(operands, axis)) : std::nullopt;
}

std::optional<Expr> ConcatOp::fold(Builder& b) const {
    Values parts = inputs;
    std::erase_if(parts, [&](Value part) { return b[part].dim(axis) == 0; });
    if (parts.size() <= 1) {
        return b[parts.empty() ? inputs.front() : parts.front()];
    }
    return parts.size() < inputs.size() ? std::optional(b.add(ConcatOp{parts, axis}))
                                        : std::nullopt;
}

Type PadOp::infer(InferContext& context) const {
    Type result = context.type(input);
    require(context.type(fill) == result.withShape({}),
            "the fill must be a scalar of the input's type");
    require(before.size() == result.shape.size() && after.size() == result.shape.size(),
            "expected amounts for each axis of {}", result);
    for (int axis = 0; axis < result.rank(); ++axis) {
        require(!provablyLess(before[axis], 0) && !provablyLess(after[axis], 0),
                "a padding is negative");
        result.shape[axis] = before[axis] + result.shape[axis] + after[axis];
    }
    return result;
}

std::optional<Constant> PadOp::evaluate(Operands operands, const Type& result) const {
    if (!fitsInMemory(result) || !isStatic(before)) {
        return std::nullopt;
    }
    Constant padded = operands[0];
    for (int axis = 0; axis < result.rank(); ++axis) {
        const auto border = [&](const Dim& size) {
            return operands[1].broadcastTo(withElement(padded.shape(), axis, size.value()));
        };
        if (pads(axis)) {
            padded =
                concatenate(std::vector{border(before[axis]), padded, border(after[axis])}, axis);
        }
    }
    return padded;
}

std::optional<Expr> PadOp::fold(Builder& b) const {
    const Dims none(before.size(), 0);
    return before == none && after == none ? std::optional(b[input]) : std::nullopt;
}

Type GatherOp::infer(InferContext& context) const {
    const Type& type = context.typeWithAxis(input, axis);
    const Type& positions = context.type(indices);
    require(positions.dtype == DType::I32 || positions.dtype == DType::I64, "indices cannot be {}",
            positions.dtype);
    return type.withShape(concatenated(concatenated(subrange(type.shape, 0, axis), positions.shape),
                                       subrange(type.shape, axis + 1, type.rank())));
}

std::optional<Constant> GatherOp::evaluate(Operands operands, const Type& result) const {
    if (!fitsInMemory(result)) {
        return std::nullopt;
    }
    const Constant& data = operands[0];
    const Ints positions = operands[1].integers();
    const std::int64_t size = data.shape()[axis];
    const std::int64_t rows = countBefore(data, axis);
    const std::int64_t length =
        product(toDims(data.shape()), axis + 1, static_cast<int>(data.shape().size())).value();
    std::vector<std::byte> bytes(result.elementCount().value() * byteWidth(data.dtype()));
    std::byte* next = bytes.data();
    for (std::int64_t row = 0; row < rows; ++row) {
        for (const std::int64_t position : positions) {
            require(position >= 0 && position < size, "index {} is outside an axis of size {}",
                    position, size);
            data.read(((row * size) + position) * length, length, next);
            next += length * byteWidth(data.dtype());
        }
    }
    return Constant::fromBytes(data.dtype(), toInts(result.shape), std::move(bytes));
}

std::optional<Expr> GatherOp::fold(Builder& b) const {
    // One known index is a slice, which has more kernels and passes more rewrites.
    const auto known = b[indices].contents();
    if (!known || known->size() != 1 || !known->front().isStatic()) {
        return std::nullopt;
    }
    InferContext context(b.graph());
    return reshape(slice(b[input], axis, known->front(), 1), infer(context).shape);
}

Type UpdateSliceOp::infer(InferContext& context) const {
    context.requireSameDType(input, update);
    const Type& type = context.type(input);
    require(context.type(update).rank() == type.rank() &&
                context.type(start) == Type{DType::I32, {type.rank()}},
            "the update or its start does not fit {}", type);
    return type;
}

} // namespace circlet
