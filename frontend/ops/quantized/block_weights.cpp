// onnxruntime's ops on weights that are quantised in blocks.
#include "frontend/file/packed_integers.h"
#include "frontend/ops/quantized/quantization.h"
#include "ir/ops/network.h"

#include <algorithm>

namespace circlet::frontend {
namespace {

PackedType unsignedOfWidth(std::int64_t bits) {
    if (bits != 2 && bits != 4 && bits != 8) {
        fail(Reason::UnsupportedAttribute, "weights of {} bits are not supported", bits);
    }
    return {DType::U8, static_cast<int>(bits)};
}

/// A constant input whose rows are each packed into whole bytes.
Expr unpackRows(OnnxNode& node, int position, PackedType type, const Shape& shape) {
    const int last = static_cast<int>(shape.size()) - 1;
    const std::int64_t padded = type.bytesFor(shape.back().value()) * 8 / type.bits;
    const Constant rows =
        unpacked(node.constantInput(position), type, toInts(withElement(shape, last, Dim(padded))));
    return slice(node.builder().constant(rows), last, 0, shape.back());
}

/// The zero points at `position`, which default to the middle of the range.
Expr packedZeroPoints(OnnxNode& node, int position, PackedType type, const Shape& shape) {
    return node.hasInput(position) ? unpackRows(node, position, type, shape)
                                   : node.builder().size(type.dtype, (type.range().hi + 1) / 2);
}

Results importMatMulNBits(OnnxNode& node) {
    constexpr std::int64_t kInt8Accuracy = 4;
    const bool mayRoundInput = node.integer("accuracy_level", 0) == kInt8Accuracy;
    if (node.flag("weight_prepacked")) {
        fail(Reason::UnsupportedAttribute, "weights packed for one device are not supported");
    }
    const PackedType type = unsignedOfWidth(node.integer("bits", 4));
    const std::int64_t inner = node.integer("K");
    const std::int64_t outputs = node.integer("N");
    const std::int64_t blockSize = node.integer("block_size");
    require(inner > 0 && outputs > 0 && blockSize > 0, "K, N and block_size must be positive");
    const Dim blocks = ceilDiv(Dim(inner), blockSize);
    const Shape perBlock{outputs, blocks};

    const Expr integers = unpackRows(node, 1, type, {outputs, blocks * blockSize});
    const Expr scale = cast(reshape(node.input(2), perBlock), DType::F32);
    const bool hasRealZeroPoints = node.hasInput(3) && isFloat(node.input(3).dtype());
    const Expr zeroPoint = hasRealZeroPoints ? node.builder().scalar(type.dtype, 0)
                                             : packedZeroPoints(node, 3, type, perBlock);
    Expr weight = dequantizeBlocks({integers, scale, zeroPoint}, 1, blockSize);
    if (hasRealZeroPoints) {
        const Expr offset = cast(reshape(node.input(3), perBlock), DType::F32) * scale;
        const Expr split = reshape(weight, {outputs, blocks, blockSize});
        weight = reshape(split - unsqueeze(offset, -1), weight.shape());
    }

    const Expr x = node.input(0);
    require(x.rank() > 0, "cannot multiply a scalar as a matrix");
    const Expr rows =
        node.builder().add(DenseOp{.input = withRank(x, std::max(x.rank(), 2)),
                                   .weight = cast(slice(weight, 1, 0, inner), x.dtype()),
                                   .mayRoundInput = mayRoundInput});
    const Expr y = x.rank() == 1 ? squeeze(rows, 0) : rows;
    return node.hasInput(5) ? y + node.input(5) : y;
}

/// The model's own 4-bit types arrive unpacked; only bytes need `bits`.
Quantized blockedTable(OnnxNode& node) {
    const Expr data = node.input(0);
    const Expr scale = cast(node.input(2), DType::F32);
    const PackedType type = unsignedOfWidth(node.integer("bits", 4));
    if (node.flag(kUnpackedAttribute)) {
        return {data, scale,
                node.optionalInput(3).value_or(node.builder().scalar(data.dtype(), 0))};
    }
    require(data.rank() > 0 && scale.rank() == data.rank(), "expected a scale for each block");
    const Shape shape = withElement(data.shape(), data.rank() - 1, data.dim(-1) * (8 / type.bits));
    return {unpackRows(node, 0, type, shape), scale,
            packedZeroPoints(node, 3, type, scale.shape())};
}

Results importGatherBlockQuantized(OnnxNode& node) {
    const Quantized table = blockedTable(node);
    const int axis = node.axis("gather_axis", table.integers.rank(), 0);
    const int blockAxis = node.axis("quantize_axis", table.integers.rank(), 1);
    if (axis == blockAxis) {
        fail(Reason::UnsupportedAttribute, "the blocks must not lie along the gathered axis");
    }
    const Expr indices = wrapIndices(node.input(1), table.integers.dim(axis));
    const auto found = [&](const Expr& x) { return x.rank() == 0 ? x : gather(x, indices, axis); };
    const Quantized rows{found(table.integers), found(table.scale), found(table.zeroPoint)};
    const int moved = blockAxis > axis ? blockAxis + indices.rank() - 1 : blockAxis;
    return cast(dequantizeBlocks(rows, moved, node.integer("block_size", 128)),
                node.input(2).dtype());
}

} // namespace

Importers blockWeightImporters() {
    return {
        limited({"GatherBlockQuantized", 1, importGatherBlockQuantized, kMicrosoftDomain},
                "The blocks do not lie along the gathered axis."),
        limited(layer({"MatMulNBits", 1, importMatMulNBits, kMicrosoftDomain}),
                "Constant weights of 2, 4 or 8 bits. No g_idx."),
    };
}

} // namespace circlet::frontend
