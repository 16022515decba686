#include "ir/ops/composite.h"

#include "ir/algorithms/scatter.h"
#include "ir/build/expr.h"
#include "ir/graph/infer.h"
#include "ir/support/error.h"

#include <algorithm>

namespace circlet {
namespace {

/// The simpler ops fold in their turn.
template <OpRecord T>
std::optional<Expr> decomposedIfKnown(const T& op, const Values& operands, Builder& b) {
    const auto isKnown = [](const Expr& x) { return x.constant() || x.contents(); };
    return std::ranges::all_of(b[operands], isKnown) ? std::optional(op.decompose(b))
                                                     : std::nullopt;
}

const Type& imageType(InferContext& context, Value input) {
    const Type& image = context.type(input);
    require(image.rank() == 4, "expected a 2-D image, not {}", image);
    return image;
}

/// Output `i` reads input `(i * slope + offset) // divisor`.
struct PixelMap {
    Dim slope;
    Dim offset;
    Dim divisor;
};

PixelMap pixelMap(const Dim& from, const Dim& to, Coordinates coordinates) {
    switch (coordinates) {
    case Coordinates::Asymmetric:
        return {from, 0, to};
    case Coordinates::HalfPixel:
        return {from * 2, from, to * 2};
    default:
        return {(from - 1) * 2, to - 1, max(to - 1, 1) * 2};
    }
}

Expr pixelIndices(Builder& b, const Dim& from, const Dim& to, Coordinates coordinates) {
    constexpr std::int64_t kMaxStoredIndices = 1 << 16;
    if (from.isStatic() && to.isStatic() && to.value() <= kMaxStoredIndices) {
        return b.integers(DType::I32, nearestPixels(from.value(), to.value(), coordinates));
    }
    const Expr outputs = iota(b, DType::I32, to);
    if (const auto factor = wholeFactor(from, to);
        factor && coordinates != Coordinates::AlignCorners) {
        return flooredQuotient(outputs, *factor);
    }
    const auto [slope, offset, divisor] = pixelMap(from, to, coordinates);
    return cast(flooredQuotient(cast(outputs, DType::I64) * slope + offset, divisor), DType::I32);
}

/// How many parts of `length` make up `total`.
Dim partsOf(InferContext& context, const Dim& total, const Dim& length, std::string_view what) {
    const Dim parts = floorDiv(total, length);
    require(!provablyDifferent(total, parts * length), "{} is no multiple of {}", what, length);
    context.equate(total, parts * length, what);
    return parts;
}

/// For each place of the result, its place in the cache, the update and a zero, joined on the axis.
Expr sourcesOf(const UpdateCacheOp& op, Builder& b) {
    const int rank = op.axis + 1;
    const Dim old = b[op.cache].dim(op.axis);
    const Dim written = b[op.update].dim(op.axis);
    const Expr starts = alongAxis(b[op.starts], 0, rank);
    const Expr places = alongAxis(iota(b, DType::I32, op.length), op.axis, rank);
    if (op.mode == CacheMode::Append) {
        const Expr first = cast(starts, DType::I32);
        const Expr hasBegun = cast(lessEqual(first, places), DType::I32);
        return minimum(places + hasBegun * (old - first), old + written);
    }
    const Expr distances = cast(places, starts.dtype()) - starts;
    const Expr offsets = cast(
        op.mode == CacheMode::Circular ? flooredRemainder(distances, old) : distances, DType::I32);
    const Expr hasBegun = lessEqual(0, offsets);
    const Expr isWritten = logicalAnd(hasBegun, less(offsets, written));
    return where(isWritten, offsets + old, places);
}

} // namespace

Ints nearestPixels(std::int64_t from, std::int64_t to, Coordinates coordinates) {
    const auto [slope, offset, divisor] = pixelMap(from, to, coordinates);
    Ints pixels = range(0, to);
    for (std::int64_t& pixel : pixels) {
        pixel = ((pixel * slope.value()) + offset.value()) / divisor.value();
    }
    return pixels;
}

std::optional<std::int64_t> wholeFactor(const Dim& from, const Dim& to) {
    const auto factor = from == 0 ? std::nullopt : divideExactly(to, from);
    return factor && factor->isStatic() && factor->value() > 0 ? std::optional(factor->value())
                                                               : std::nullopt;
}

Type ResizeNearestOp::infer(InferContext& context) const {
    const Type& image = imageType(context, input);
    require(size.size() == 2, "expected a height and a width");
    return image.withShape({image.shape.front(), size[0], size[1], image.shape.back()});
}

std::optional<Expr> ResizeNearestOp::fold(Builder& b) const {
    return size == subrange(b[input].shape(), 1, 3) ? b[input]
                                                    : decomposedIfKnown(*this, {input}, b);
}

Expr ResizeNearestOp::decompose(Builder& b) const {
    Expr x = b[input];
    for (const int axis : {1, 2}) {
        if (x.dim(axis) != size[axis - 1]) {
            x = gather(x, pixelIndices(b, x.dim(axis), size[axis - 1], coordinates), axis);
        }
    }
    return x;
}

Type DepthToSpaceOp::infer(InferContext& context) const {
    const Type& image = imageType(context, input);
    require(block > 0, "expected a positive block size");
    const Shape& from = image.shape;
    return image.withShape({from[0], from[1] * block, from[2] * block,
                            partsOf(context, from[3], Dim(block) * block, "the depth")});
}

std::optional<Expr> DepthToSpaceOp::fold(Builder& b) const {
    return block == 1 ? b[input] : decomposedIfKnown(*this, {input}, b);
}

Expr DepthToSpaceOp::decompose(Builder& b) const {
    const Expr x = b[input];
    const Dim depth = floorDiv(x.dim(3), block * block);
    const auto split = [&](const Shape& channels) {
        return reshape(x, concatenated(subrange(x.shape(), 0, 3), channels));
    };
    const Expr blocks = order == BlockOrder::DCR
                            ? transpose(split({block, block, depth}), {{0, 1, 3, 2, 4, 5}})
                            : transpose(split({depth, block, block}), {{0, 1, 4, 2, 5, 3}});
    return reshape(blocks, {x.dim(0), x.dim(1) * block, x.dim(2) * block, depth});
}

Type SpaceToDepthOp::infer(InferContext& context) const {
    const Type& image = imageType(context, input);
    require(block > 0, "expected a positive block size");
    const Shape& from = image.shape;
    return image.withShape({from[0], partsOf(context, from[1], block, "the height"),
                            partsOf(context, from[2], block, "the width"),
                            from[3] * block * block});
}

std::optional<Expr> SpaceToDepthOp::fold(Builder& b) const {
    return block == 1 ? b[input] : decomposedIfKnown(*this, {input}, b);
}

Expr SpaceToDepthOp::decompose(Builder& b) const {
    const Expr x = b[input];
    const Dim height = floorDiv(x.dim(1), block);
    const Dim width = floorDiv(x.dim(2), block);
    const Expr split = reshape(x, {x.dim(0), height, block, width, block, x.dim(3)});
    const Ints axes = order == BlockOrder::DCR ? Ints{0, 1, 3, 2, 4, 5} : Ints{0, 1, 3, 5, 2, 4};
    return reshape(transpose(split, {axes}), {x.dim(0), height, width, x.dim(3) * block * block});
}

Expr shuffleChannels(const Expr& x, int axis, const Dim& length) {
    const Shape matrix{floorDiv(x.dim(axis), length), length};
    const Expr split = reshape(x, concatenated(concatenated(subrange(x.shape(), 0, axis), matrix),
                                               subrange(x.shape(), axis + 1, x.rank())));
    return reshape(moveAxis(split, axis, axis + 1), x.shape());
}

Type MirrorPadOp::infer(InferContext& context) const {
    Type result = context.type(input);
    require(before.size() == result.shape.size() && after.size() == result.shape.size(),
            "expected amounts for each axis of {}", result);
    for (int axis = 0; axis < result.rank(); ++axis) {
        const Dim size = before[axis] + result.shape[axis] + after[axis];
        require(!provablyLess(size, 0), "the padding crops more than there is");
        require(result.shape[axis] != 0 || !provablyLess(0, size), "there is nothing to reflect");
        result.shape[axis] = size;
    }
    return result;
}

std::optional<Expr> MirrorPadOp::fold(Builder& b) const {
    const Dims none(before.size(), 0);
    return before == none && after == none ? b[input] : decomposedIfKnown(*this, {input}, b);
}

Expr MirrorPadOp::decompose(Builder& b) const {
    Expr x = b[input];
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (pads(axis)) {
            const Dim size = x.dim(axis);
            const Expr places = iota(b, DType::I32, before[axis] + size + after[axis]);
            const Dim period = max(2 * (size - 1), 1);
            const Expr phase = flooredRemainder(places - before[axis], period);
            x = gather(x, minimum(phase, period - phase), axis);
        }
    }
    return x;
}

Type UpdateCacheOp::infer(InferContext& context) const {
    context.requireSameDType(cache, update);
    Type result = context.typeWithAxis(cache, axis);
    const Type& written = context.type(update);
    const Type& positions = context.type(starts);
    require(axis > 0, "the sequence axis cannot be the batch axis");
    require(written.rank() == result.rank() && written.quantization == result.quantization,
            "the update {} does not fit the cache {}", written, result);
    require(positions.rank() == 1 &&
                (positions.dtype == DType::I32 || positions.dtype == DType::I64),
            "expected a vector of positions, not {}", positions);
    if (mode != CacheMode::Append) {
        context.equate(length, result.shape[axis], "the lengths of the old and the new cache");
    }
    for (int index = 0; index < result.rank(); ++index) {
        Dim& size = result.shape[index];
        size = index == axis ? length
                             : context.equate(size, written.shape[index], "sizes beside the axis");
    }
    if (positions.shape.front() != 1) {
        context.equate(positions.shape.front(), result.shape.front(), "the starts and the batch");
    }
    return result;
}

std::optional<Expr> UpdateCacheOp::fold(Builder& b) const {
    return decomposedIfKnown(*this, {cache, update}, b);
}

Expr UpdateCacheOp::decompose(Builder& b) const {
    Exprs parts{b[cache], b[update]};
    if (mode == CacheMode::Append) {
        parts.push_back(filled(b, b[update].dtype(), withElement(b[update].shape(), axis, 1), 0));
    }
    const Expr all = concat(parts, axis);
    // A gather's indices cannot vary with the batch, so the batch and the axis become one.
    const Shape outer = subrange(all.shape(), 0, axis);
    const Expr table = reshape(all, concatenated({product(outer) * all.dim(axis)},
                                                 subrange(all.shape(), axis + 1, all.rank())));
    const Expr firstRows =
        reshape(iota(b, DType::I32, product(outer)) * all.dim(axis), concatenated(outer, {1}));
    return gather(table, firstRows + sourcesOf(*this, b), 0);
}

Type SegmentSumOp::infer(InferContext& context) const {
    const Type& rows = context.typeWithAxis(input, 0);
    const Type& numbers = context.type(segments);
    require(numbers.dtype == DType::I32 && numbers.rank() == 2 && numbers.shape[1] == 1,
            "expected a column of i32, not {}", numbers);
    require(!isSparse || rows.rank() == 1, "expected a vector, not {}", rows);
    context.equate(rows.shape[0], numbers.shape[0], "the rows and their segments");
    return rows.withShape(withElement(rows.shape, 0, count));
}

std::optional<Expr> SegmentSumOp::fold(Builder& b) const {
    return decomposedIfKnown(*this, {input, segments}, b);
}

Expr SegmentSumOp::decompose(Builder& b) const {
    const Expr numbers = squeeze(b[segments], 1);
    return isSparse ? searchForRows(numbers, b[input], count)
                    : reduceSegments(BinaryKind::Add, b[input], numbers, count);
}

} // namespace circlet
