#pragma once

#include "ir/ops/network.h"

// Ops that move elements in a pattern for which only some targets have a kernel. `decompose` spells
// each in simpler ops: a remedy does so for the other targets, and `fold` for constants.
namespace circlet {

/// Resizes a channels-last 2-D image. Each output pixel copies the one that `nearestPixels` names.
struct ResizeNearestOp {
    Value input;
    Dims size;
    Coordinates coordinates = Coordinates::Asymmetric;

    static constexpr OpTraits traits{.name = "resize_nearest", .movedOperands = 1};
    Type infer(InferContext& context) const;
    std::optional<Expr> fold(Builder& b) const;
    Expr decompose(Builder& b) const;
};
BOOST_DESCRIBE_STRUCT(ResizeNearestOp, (), (input, size, coordinates))

/// For each of `to` outputs, one of `from` inputs, in exact arithmetic. Asymmetric takes the input
/// under an output's start, HalfPixel that under its centre, and AlignCorners rounds half up.
Ints nearestPixels(std::int64_t from, std::int64_t to, Coordinates coordinates);
/// How many times `to` holds `from`, if that is a known whole number. Asymmetric and HalfPixel then
/// both repeat each pixel so often.
std::optional<std::int64_t> wholeFactor(const Dim& from, const Dim& to);

/// How the channels hold a block of pixels: as [row, column, channel], or [channel, row, column].
enum class BlockOrder : std::uint8_t { DCR, CRD };
BOOST_DESCRIBE_ENUM(BlockOrder, DCR, CRD)

/// Spreads the channels of each pixel of a channels-last image over `block` by `block` pixels.
struct DepthToSpaceOp {
    Value input;
    std::int64_t block = 1;
    BlockOrder order = BlockOrder::DCR;

    static constexpr OpTraits traits{.name = "depth_to_space", .movedOperands = 1};
    Type infer(InferContext& context) const;
    std::optional<Expr> fold(Builder& b) const;
    Expr decompose(Builder& b) const;
};
BOOST_DESCRIBE_STRUCT(DepthToSpaceOp, (), (input, block, order))

/// The inverse of DepthToSpaceOp.
struct SpaceToDepthOp {
    Value input;
    std::int64_t block = 1;
    BlockOrder order = BlockOrder::DCR;

    static constexpr OpTraits traits{.name = "space_to_depth", .movedOperands = 1};
    Type infer(InferContext& context) const;
    std::optional<Expr> fold(Builder& b) const;
    Expr decompose(Builder& b) const;
};
BOOST_DESCRIBE_STRUCT(SpaceToDepthOp, (), (input, block, order))

/// Sees `axis` as a matrix with rows of `length`, and transposes that. With the pixels of a block
/// as the length, it turns CRD into DCR.
Expr shuffleChannels(const Expr& x, int axis, const Dim& length);

/// Pads with reflections about the first and last elements. An amount that passes the other end
/// reflects again, and a negative one crops the result.
struct MirrorPadOp {
    Value input;
    PerAxis<Dim> before;
    PerAxis<Dim> after;

    bool pads(int axis) const { return before[axis] != 0 || after[axis] != 0; }

    static constexpr OpTraits traits{
        .name = "mirror_pad", .layout = Layout::FollowsAxes, .movedOperands = 1};
    Type infer(InferContext& context) const;
    std::optional<Expr> fold(Builder& b) const;
    Expr decompose(Builder& b) const;
};
BOOST_DESCRIBE_STRUCT(MirrorPadOp, (), (input, before, after))

/// What a cache holds beyond an update.
enum class CacheMode : std::uint8_t {
    Linear,   ///< Its old entries. The update must fit.
    Circular, ///< Its old entries, but for those at the front onto which the update wraps around.
    Append,   ///< Zeros. The update must fit, but the result may be longer than the old cache.
};
BOOST_DESCRIBE_ENUM(CacheMode, Linear, Circular, Append)

/// Writes `update` into `cache` along `axis`, from a position of its own for each of the batch.
struct UpdateCacheOp {
    Value cache;
    Value update;
    Value starts; ///< i32 or i64: a vector as long as the batch, or of one start for all.
    Axis axis;
    Dim length; ///< Of the result, along `axis`.
    CacheMode mode = CacheMode::Linear;

    static constexpr OpTraits traits{.name = "update_cache", .movedOperands = 2};
    Type infer(InferContext& context) const;
    std::optional<Expr> fold(Builder& b) const;
    Expr decompose(Builder& b) const;
};
BOOST_DESCRIBE_STRUCT(UpdateCacheOp, (), (cache, update, starts, axis, length, mode))

/// Row `i` of the result is the sum of the input's rows whose segment is `i`, and 0 without any.
struct SegmentSumOp {
    Value input;
    Value segments; ///< i32: a column with a number below `count` for each row.
    Dim count;
    /// Whether the input is a vector, the segments ascend, and only the last element of each may be
    /// other than 0. Nothing then needs sorting or adding.
    bool isSparse = false;

    static constexpr OpTraits traits{.name = "segment_sum"};
    Type infer(InferContext& context) const;
    std::optional<Expr> fold(Builder& b) const;
    Expr decompose(Builder& b) const;
};
BOOST_DESCRIBE_STRUCT(SegmentSumOp, (), (input, segments, count, isSparse))

} // namespace circlet
