#include "passes/weights/packed_layers.h"

#include "ir/ops/movement.h"
#include "ir/ops/structure.h"
#include "passes/weights/blocks.h"
#include "passes/weights/scaled_results.h"

#include <algorithm>
#include <utility>

namespace circlet::passes {
namespace {

/// From the bytes of Q8_0 rows to [rows, blocks, 32]. A positive f16 is linear in its low byte,
/// with an offset and a slope that its high byte selects.
Expr decodeQ8(const Expr& rows) {
    Builder& b = rows.builder();
    constexpr std::int64_t kFiniteHighBytes = 0x7c;
    constexpr std::int64_t kBlockBytes = kBlockScaleBytes + kBlockLength;
    const auto halvesWithLowByte = [&](std::byte low) {
        std::vector<std::byte> bytes;
        for (std::int64_t high = 0; high < kFiniteHighBytes; ++high) {
            bytes.insert(bytes.end(), {low, static_cast<std::byte>(high)});
        }
        return cast(b.constant(Constant::fromBytes(DType::F16, {kFiniteHighBytes}, bytes)),
                    DType::F32);
    };
    const Expr offsets = halvesWithLowByte(std::byte{0});
    const Expr slopes = halvesWithLowByte(std::byte{1}) - offsets;

    const Expr blocks = reshape(cast(rows, DType::F32),
                                {rows.dim(0), floorDiv(rows.dim(1), kBlockBytes), kBlockBytes});
    const Expr high = cast(slice(blocks, 2, 1, 1), DType::I32);
    const Expr slope = gather(slopes, high, 0);
    const Expr rise = slope * slice(blocks, 2, 0, 1);
    const Expr scales = rise + gather(offsets, high, 0);
    const Expr bytes = slice(blocks, 2, kBlockScaleBytes, kBlockLength);
    return (bytes - floor(bytes * (1.0 / 128)) * 256) * scales;
}

} // namespace

bool isWorthPacking(const Ints& shape) {
    constexpr std::int64_t kLeastElements = 1024;
    constexpr std::int64_t kLeastRowLength = 8;
    return shape.size() >= 2 && product(toDims(shape)).value() >=
                                    std::max(kLeastElements, shape.front() * kLeastRowLength);
}

std::optional<WeightFormat> kernelFormat(int bits, const checkers::Target& target) {
    const auto found = std::ranges::find_if(target.weightFormats, [&](WeightFormat format) {
        return format != WeightFormat::F16 && bitsOf(format) == bits;
    });
    return found == target.weightFormats.end() ? std::nullopt : std::optional(*found);
}

std::optional<Expr> multiplyPacked(DenseOp op, const PackedWeightOp& weight, Rewriter& r) {
    op.weight = r.add(weight);
    if (const Expr whole = r.add(op); r.accepts(whole)) {
        return whole;
    }
    const Expr product = r.add(DenseOp{.input = op.input, .weight = op.weight});
    return r.accepts(product)
               ? std::optional(withBiasAndActivation(product, op.bias, op.activation))
               : std::nullopt;
}

std::optional<Expr> lookUpPacked(const PackedWeightOp& table, const Expr& indices, Rewriter& r) {
    const Expr rows = gather(r.add(table), indices, 0);
    if (rows.producer<GatherOp>() && r.accepts(rows)) {
        return cast(rows, DType::F32);
    }
    if (table.format != WeightFormat::BlocksQ8) {
        return std::nullopt;
    }
    return reshape(decodeQ8(gather(unscaled(table.bytes, 0, r), indices, 0)),
                   {indices.dim(0), table.shape.back()});
}

Expr asIndexVector(const Expr& indices) {
    return reshape(cast(indices, DType::I32), {indices.type().elementCount()});
}

Expr unscaled(Constant integers, std::int64_t zeroPoint, Builder& b) {
    return b.add(ConstOp{std::move(integers), {.scales = {1}, .zeroPoints = {zeroPoint}}});
}

} // namespace circlet::passes
