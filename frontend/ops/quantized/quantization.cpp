// Conversions between reals and quantised integers.
#include "frontend/ops/quantized/quantization.h"

#include "frontend/file/packed_integers.h"
#include "frontend/interface/onnx_types.h"
#include "ir/ops/quantization.h"

#include <utility>

namespace circlet::frontend {
namespace {

/// A scale or a zero point, shaped to broadcast against a tensor of `rank`.
Expr parameterAlong(const Expr& values, std::int64_t axis, int rank) {
    if (values.type().elementCount() == 1) {
        return reshape(values, {});
    }
    return values.rank() == 1 ? alongAxis(values, normalizeAxis(axis, rank), rank) : values;
}

/// Checks that the parameters do not enlarge `x`, and applies a Quantize or a Dequantize.
template <class Conversion>
Expr convert(const Expr& x, const Expr& scale, const Expr& zeroPoint) {
    const Exprs operands = alignRanks({x, scale, zeroPoint});
    const Expr result = x.builder().add(Conversion{operands[0], operands[1], operands[2]});
    require(areCompatible(x.type().withShape(result.shape()), x.type()),
            "the scale or the zero point does not fit {}", x.type());
    return result;
}

/// Converts with each block on an axis of its own, along which the parameters broadcast. The blocks
/// go last, which is where a matrix product wants the axis that it sums over.
template <class Conversion>
Expr convertBlocks(const Expr& x, const Expr& scale, const Expr& zeroPoint, int axis,
                   std::int64_t blockSize) {
    require(blockSize > 0 && scale.rank() == x.rank(), "expected a scale for each block of {}",
            x.type());
    const Dim& length = x.dim(axis);
    const Dim& blocks = scale.dim(axis);
    require(!provablyDifferent(blocks, ceilDiv(length, blockSize)),
            "{} blocks of {} do not cover {} elements", blocks, blockSize, length);
    const Dim width = blocks == 1 ? length : Dim(blockSize);
    const auto perBlock = [&](const Expr& values) {
        return values.type().elementCount() == 1 ? reshape(values, {})
                                                 : unsqueeze(moveAxis(values, axis, -1), -1);
    };

    const Dims none(x.rank(), 0);
    const Expr rows = pad(moveAxis(x, axis, -1), none,
                          withElement(none, x.rank() - 1, max(blocks * width - length, 0)), 0);
    const Expr split =
        reshape(rows, concatenated(withoutElement(x.shape(), axis), {blocks, width}));
    const Expr scales = perBlock(scale);
    const Expr result = convert<Conversion>(split, scales, perBlock(zeroPoint));
    return moveAxis(slice(reshape(result, rows.shape()), -1, 0, length), -1, axis);
}

/// Converts as the attributes of QuantizeLinear and DequantizeLinear say.
template <class Conversion>
Expr convertLinear(OnnxNode& node, const Expr& x, const Expr& scale, DType storage) {
    const Expr zeroPoint = node.hasInput(2) ? node.input(2) : node.builder().scalar(storage, 0);
    const std::int64_t axis = node.integer("axis", 1);
    const std::int64_t blockSize = node.integer("block_size", 0);
    if (blockSize != 0 && scale.type().elementCount() != 1) {
        return convertBlocks<Conversion>(x, scale, zeroPoint, normalizeAxis(axis, x.rank()),
                                         blockSize);
    }
    const Expr scales = parameterAlong(scale, axis, x.rank());
    return convert<Conversion>(x, scales, parameterAlong(zeroPoint, axis, x.rank()));
}

/// The type that QuantizeLinear divides in.
DType precisionOf(OnnxNode& node) {
    const DType scale = node.input(1).dtype();
    const std::int64_t requested = node.integer("precision", 0);
    const DType precision = requested != 0 ? toDType(requested) : scale;
    if (!holdsAllOf(precision, scale)) {
        fail(Reason::UnsupportedAttribute, "a precision below that of the scale is not supported");
    }
    return precision;
}

Results importQuantizeLinear(OnnxNode& node) {
    node.ignore("saturate"); // It concerns 8-bit floats alone.
    const std::int64_t requested = node.integer("output_dtype", 0);
    const auto packed = packedType(requested);
    DType storage = packed ? packed->dtype : DType::U8;
    if (requested != 0 && !packed) {
        storage = toDType(requested);
    }
    const DType precision = precisionOf(node);
    const Expr x = cast(node.input(0), precision);
    const Expr y = convertLinear<QuantizeOp>(node, x, cast(node.input(1), precision), storage);
    if (!packed) {
        return y;
    }
    const Interval range = packed->range();
    return clamp(y, static_cast<double>(range.lo), static_cast<double>(range.hi));
}

Results importDequantizeLinear(OnnxNode& node) {
    const Expr x = node.input(0);
    const Expr scale = node.input(1);
    const std::int64_t requested = node.integer("output_dtype", 0);
    const DType dtype = requested != 0 ? toDType(requested) : scale.dtype();
    return cast(convertLinear<DequantizeOp>(node, x, cast(scale, DType::F32), x.dtype()), dtype);
}

Results importDynamicQuantizeLinear(OnnxNode& node) {
    const Quantized y = quantizeDynamically(node.input(0));
    return Exprs{y.integers, y.scale, y.zeroPoint};
}

} // namespace

Expr Quantized::reals() const {
    return convert<DequantizeOp>(integers, scale, zeroPoint);
}

Quantized quantizedInput(OnnxNode& node, int integers, std::optional<int> scale, int zeroPoint,
                         int axis) {
    Builder& b = node.builder();
    const Expr x = node.input(integers);
    const Expr scales = scale ? cast(node.input(*scale), DType::F32) : b.scalar(DType::F32, 1);
    const Expr zeros = node.hasInput(zeroPoint) ? node.input(zeroPoint) : b.scalar(x.dtype(), 0);
    return {x, parameterAlong(scales, axis, x.rank()), parameterAlong(zeros, axis, x.rank())};
}

Quantized quantizeDynamically(const Expr& x) {
    const auto extreme = [&](ReduceKind kind) {
        return reshape(reduce(kind, reshape(x, {x.type().elementCount()}), {0}), {});
    };
    const Expr least = minimum(extreme(ReduceKind::Min), 0);
    const Expr span = maximum(extreme(ReduceKind::Max), 0) - least;
    const Expr step = span / UINT8_MAX;
    const Expr scale = where(equal(span, 0), 1, step);
    const Expr zeroPoint = cast(clamp(round(-least / scale), 0, UINT8_MAX), DType::U8);
    return {x.builder().add(QuantizeOp{x, scale, zeroPoint, true}), scale, zeroPoint};
}

Expr dequantizeBlocks(const Quantized& x, int axis, std::int64_t blockSize) {
    return convertBlocks<DequantizeOp>(x.integers, x.scale, x.zeroPoint, axis, blockSize);
}

Importers quantizationImporters() {
    return {
        {"DequantizeLinear", 10, importDequantizeLinear},
        {"DynamicQuantizeLinear", 11, importDynamicQuantizeLinear},
        {"QuantizeLinear", 10, importQuantizeLinear},
        {"DequantizeLinear", 1, importDequantizeLinear, kMicrosoftDomain},
        {"QuantizeLinear", 1, importQuantizeLinear, kMicrosoftDomain},
    };
}

} // namespace circlet::frontend
