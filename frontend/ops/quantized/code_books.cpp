// bitsandbytes' weights of 4 bits: each picks one of 16 levels, which its block then scales.
#include "frontend/file/packed_integers.h"
#include "frontend/ops/quantized/quantization.h"

#include <array>

namespace circlet::frontend {
namespace {

using Levels = std::array<double, 16>;

/// FP4: a sign bit, and the magnitudes of a float of three bits over their greatest.
constexpr Levels kFloatLevels{0,    1. / 192,  2. / 3,  1,  1. / 3,  0.5,  1. / 6,  0.25,
                              -0.0, -1. / 192, -2. / 3, -1, -1. / 3, -0.5, -1. / 6, -0.25};
/// NF4: quantiles of the normal distribution.
constexpr Levels kNormalLevels{-1,           -0.696192801, -0.525073051,  -0.394917488,
                               -0.284441382, -0.184773430, -0.0910500363, 0,
                               0.0795802996, 0.160930201,  0.246112302,   0.337915242,
                               0.440709829,  0.562617004,  0.722956836,   1};

/// The first `count` levels that the bytes pick. A byte's high half comes first.
Expr levelsOf(Builder& b, const Constant& bytes, std::int64_t count, bool isNormal) {
    const std::int64_t pairs = (count + 1) / 2;
    const Constant codes = unpacked(bytes, {DType::U8, 4}, {pairs, 2});
    const Levels& levels = isNormal ? kNormalLevels : kFloatLevels;
    const Constant values = Constant::computed<double>(
        isNormal ? "nf4" : "fp4", DType::F32, {codes},
        [&levels](std::span<const double* const> operands, std::span<double> results) {
            for (std::size_t at = 0; at < results.size(); ++at) {
                results[at] = levels.at(static_cast<std::size_t>(operands[0][at]));
            }
        });
    return slice(reshape(reverse(b.constant(values), 1), {2 * pairs}), 0, 0, count);
}

Results importMatMulBnb4(OnnxNode& node) {
    node.ignore("training_mode");
    if (!node.flag("transB", true)) {
        fail(Reason::UnsupportedAttribute, "transB=0, which is for gradients, is not supported");
    }
    const std::int64_t inner = node.integer("K");
    const std::int64_t outputs = node.integer("N");
    const std::int64_t blockSize = node.integer("block_size");
    const std::int64_t type = node.integer("quant_type");
    require(inner > 0 && outputs > 0 && blockSize > 0, "K, N and block_size must be positive");
    require(type == 0 || type == 1, "quant_type must be 0 or 1");
    const Dim count = Dim(outputs) * inner;
    const Dim blocks = ceilDiv(count, blockSize);

    // The blocks run through the flat matrix, so the last may be short.
    const Expr scales = broadcastTo(reshape(node.input(2), {blocks, 1}), {blocks, blockSize});
    const Expr weights =
        levelsOf(node.builder(), node.constantInput(1), count.value(), type == 1) *
        cast(slice(reshape(scales, {blocks * blockSize}), 0, 0, count), DType::F32);
    const Expr x = node.input(0);
    const Expr matrix = cast(reshape(weights, {outputs, inner}), x.dtype());
    return matmul(x, transpose(matrix, {{1, 0}}));
}

} // namespace

Importers codeBookImporters() {
    return {
        limited(layer({"MatMulBnb4", 1, importMatMulBnb4, kMicrosoftDomain}),
                "Constant weights. No transB=0."),
    };
}

} // namespace circlet::frontend
