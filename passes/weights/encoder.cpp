#include "passes/weights/encoder.h"

#include "ir/constant/lanes.h"
#include "ir/support/error.h"
#include "passes/weights/blocks.h"
#include "passes/weights/mapped_rows.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace circlet::passes {
namespace {

using Row = std::span<const float>;
/// Writes a row's encoding, and gives the largest error in it.
using RowEncoding = std::function<float(Row row, std::byte* destination)>;

std::int64_t columnsOf(const Constant& weight) {
    return weight.size() / weight.shape().front();
}

/// `name` identifies the encoding, and `shape` starts with the number of rows.
Constant encoded(const Encoder& source, std::string_view name, DType dtype, Ints shape,
                 RowEncoding encode) {
    const auto kernel = [source, encode = std::move(encode)](auto rows, std::byte* destination) {
        const Row row(reinterpret_cast<const float*>(rows.front()), columnsOf(source.weight));
        const bool isFinite =
            std::ranges::all_of(row, [](float value) { return std::isfinite(value); });
        const float error = isFinite ? encode(row, destination) : NAN;
        if (!std::isfinite(error)) {
            fail(Reason::WeightRange, "'{}' has a weight that the format cannot hold",
                 source.layer);
        }
        source.log.note(error);
    };
    return mapRows(std::string(name), dtype, std::move(shape), {source.weight}, kernel);
}

float encodeHalves(Row row, std::byte* destination) {
    std::vector<double> rounded(row.begin(), row.end());
    storeLanes(DType::F16, rounded, destination);
    loadLanes(DType::F16, destination, rounded);
    double error = 0;
    for (std::size_t index = 0; index < row.size(); ++index) {
        error = std::max(error, std::abs(rounded[index] - row[index]));
    }
    return static_cast<float>(error);
}

float scaleOf(Row row) {
    const auto [least, greatest] = std::ranges::minmax(row);
    return storedScale(std::max(-least, greatest) / INT8_MAX, WeightFormat::Int8);
}

Block blockOf(Row row, std::int64_t index) {
    return row.subspan(index * kBlockLength).first<kBlockLength>();
}

Constant blocksOf(const Encoder& source, WeightFormat format) {
    const std::int64_t count = columnsOf(source.weight) / kBlockLength;
    const auto encode = [=](Row row, std::byte* destination) {
        float error = 0;
        BlockCodes codes{};
        for (std::int64_t index = 0; index < count; ++index) {
            const float scale = bestScale(blockOf(row, index), format);
            error = std::max(error, quantize(blockOf(row, index), scale, format, codes.data()));
            storeBlock(codes, scale, format, destination + (index * blockBytesOf(format)));
        }
        return error;
    };
    return encoded(source, nameOf(format), DType::U8,
                   {source.weight.shape().front(), count * blockBytesOf(format)}, encode);
}

/// The search runs again, since keeping its results would make memory grow with the model.
Constant blockScalesOf(const Encoder& source, WeightFormat format) {
    const std::int64_t count = columnsOf(source.weight) / kBlockLength;
    const auto encode = [=](Row row, std::byte* destination) {
        for (std::int64_t index = 0; index < count; ++index) {
            storeHalf(bestScale(blockOf(row, index), format),
                      destination + (index * kBlockScaleBytes));
        }
        return 0.0F;
    };
    return encoded(source, "block scales", DType::F16, {source.weight.shape().front(), count},
                   encode);
}

} // namespace

Constant Encoder::quantizedValues(DType storage) const {
    const std::byte raise{storage == DType::U8 ? std::uint8_t{0x80} : std::uint8_t{0}};
    const auto encode = [raise](Row row, std::byte* destination) {
        const float error = quantize(row, scaleOf(row), WeightFormat::Int8,
                                     reinterpret_cast<std::int8_t*>(destination));
        for (std::byte& code : std::span(destination, row.size())) {
            code ^= raise;
        }
        return error;
    };
    return encoded(*this, toString(storage), storage, weight.shape(), encode);
}

Constant Encoder::rowScales() const {
    return encoded(*this, "scales", DType::F32, {weight.shape().front()},
                   [](Row row, std::byte* destination) {
                       const float scale = scaleOf(row);
                       std::memcpy(destination, &scale, sizeof scale);
                       return 0.0F;
                   });
}

bool Encoder::fits(WeightFormat format) const {
    return format == WeightFormat::F16 || format == WeightFormat::Int8 ||
           columnsOf(weight) % kBlockLength == 0;
}

PackedWeightOp Encoder::packed(WeightFormat format) const {
    const Ints& shape = weight.shape();
    switch (format) {
    case WeightFormat::F16:
        return {encoded(*this, nameOf(format), DType::F16, shape, encodeHalves), format, shape};
    case WeightFormat::Int8:
        return {quantizedValues(DType::I8), format, shape, rowScales()};
    case WeightFormat::Int4:
        return {blocksOf(*this, format), format, shape, blockScalesOf(*this, format)};
    default:
        return {blocksOf(*this, format), format, shape};
    }
}

bool holdsOnlyHalves(const Constant& weight) {
    return !findPiece(weight, [](std::span<const std::byte> piece) {
        const Row values(reinterpret_cast<const float*>(piece.data()),
                         piece.size() / sizeof(float));
        std::vector<std::byte> halves(piece.size() / 2);
        return !std::ranges::all_of(values, [](float value) { return std::isfinite(value); }) ||
               encodeHalves(values, halves.data()) != 0;
    });
}

} // namespace circlet::passes
