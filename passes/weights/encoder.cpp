#include "passes/weights/encoder.h"

#include "ir/constant/lanes.h"
#include "ir/support/error.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace circlet::passes {
namespace {

using Row = std::span<const float>;
/// Writes a row's encoding, and gives the largest error in it.
using RowKernel = std::function<float(Row row, std::byte* destination)>;

/// So many weights are read at once, or else one row. A transposed weight needs long reads.
constexpr std::int64_t kBatchElements = std::int64_t{1} << 20;

class EncodedRows final : public Storage {
public:
    EncodedRows(Encoder source, std::string_view name, std::int64_t rowBytes, RowKernel kernel)
        : source_(std::move(source)), name_(name), rowBytes_(rowBytes), kernel_(std::move(kernel)),
          columns_(source_.weight.size() / source_.weight.shape().front()) {}

    void read(std::uint64_t offset, std::span<std::byte> destination) const override {
        const auto begin = static_cast<std::int64_t>(offset);
        const std::int64_t first = begin / rowBytes_;
        const std::int64_t last = (begin + std::ssize(destination) + rowBytes_ - 1) / rowBytes_;
        const std::int64_t batch = std::max<std::int64_t>(kBatchElements / columns_, 1);
        std::vector<std::byte> encoded((last - first) * rowBytes_);
        for (std::int64_t row = first; row < last; row += batch) {
            encode(row, std::min(batch, last - row), &encoded[(row - first) * rowBytes_]);
        }
        std::memcpy(destination.data(), &encoded[begin % rowBytes_], destination.size());
    }

    Digest digest() const override {
        return Digest().add(name_).add(source_.weight.digest()).add(columns_);
    }

private:
    void encode(std::int64_t first, std::int64_t rows, std::byte* destination) const {
        const auto values = std::make_unique_for_overwrite<float[]>(rows * columns_);
        source_.weight.read(first * columns_, rows * columns_,
                            reinterpret_cast<std::byte*>(values.get()));
        for (std::int64_t index = 0; index < rows; ++index) {
            const Row row(&values[index * columns_], columns_);
            const bool isFinite =
                std::ranges::all_of(row, [](float value) { return std::isfinite(value); });
            const float error = isFinite ? kernel_(row, destination + (index * rowBytes_)) : NAN;
            if (!std::isfinite(error)) {
                fail(Reason::WeightRange, "'{}' has a weight that the format cannot hold",
                     source_.layer);
            }
            source_.log.note(error);
        }
    }

    Encoder source_;
    std::string_view name_;
    std::int64_t rowBytes_;
    RowKernel kernel_;
    std::int64_t columns_;
};

/// `name` identifies the kernel, and `shape` starts with the number of rows.
Constant encoded(const Encoder& source, std::string_view name, DType dtype, Ints shape,
                 RowKernel kernel) {
    const std::int64_t rowBytes =
        product(toDims(withoutElement(shape, 0))).value() * byteWidth(dtype);
    auto storage = std::make_shared<EncodedRows>(source, name, rowBytes, std::move(kernel));
    return Constant::stored(dtype, std::move(shape), std::move(storage), 0);
}

/// Stores the values as f16, and leaves in their place what was stored.
void roundToHalves(std::span<double> values, std::byte* destination) {
    storeLanes(DType::F16, values, destination);
    loadLanes(DType::F16, destination, values);
}

/// The element of the greatest magnitude.
float peakOf(Row row) {
    const auto [least, greatest] = std::ranges::minmax(row);
    return -least > greatest ? least : greatest;
}

/// The range of a format's quantised values, and what it adds to them.
struct ValueRange {
    float least;
    float greatest;
    int offset;
};

float quantizeRow(Row row, float scale, ValueRange range, std::byte* destination) {
    // Floats this large have no fraction, so adding it rounds, in a form that vectorises.
    constexpr float kWhole = 0x1.8p23F;
    const float inverse = scale != 0 ? 1 / scale : 0;
    float error = 0;
    for (std::size_t index = 0; index < row.size(); ++index) {
        const float limited = std::min(std::max(row[index] * inverse, range.least), range.greatest);
        const float value = (limited + kWhole) - kWhole;
        destination[index] = static_cast<std::byte>(static_cast<int>(value) + range.offset);
        error = std::max(error, std::abs(row[index] - (value * scale)));
    }
    return error;
}

float scaleOf(Row row) {
    return std::max(std::abs(peakOf(row)) / INT8_MAX, FLT_MIN);
}

/// Stores a block's scale, then its quantised values where the caller wants them.
float encodeBlock(Row block, double wanted, ValueRange range, std::byte* scale,
                  std::byte* destination) {
    roundToHalves({&wanted, 1}, scale);
    return std::isfinite(wanted)
               ? quantizeRow(block, static_cast<float>(wanted), range, destination)
               : INFINITY;
}

float encodeQ8(Row block, std::byte* destination) {
    return encodeBlock(block, scaleOf(block), {-INT8_MAX, INT8_MAX, 0}, destination,
                       destination + kBlockScaleBytes);
}

/// The peak takes the longer side of the range, whatever its sign.
float encodeQ4(Row block, std::byte* destination) {
    constexpr ValueRange kRange{-8, 7, 8};
    constexpr std::size_t kHalf = kBlockLength / 2;
    std::array<std::byte, kBlockLength> values{};
    const float error =
        encodeBlock(block, peakOf(block) / kRange.least, kRange, destination, values.data());
    for (std::size_t index = 0; index < kHalf; ++index) {
        destination[kBlockScaleBytes + index] = values[index] | (values[index + kHalf] << 4U);
    }
    return error;
}

} // namespace

Constant Encoder::halves() const {
    return encoded(*this, "f16", DType::F16, weight.shape(), [](Row row, std::byte* destination) {
        std::vector<double> rounded(row.begin(), row.end());
        roundToHalves(rounded, destination);
        double error = 0;
        for (std::size_t index = 0; index < row.size(); ++index) {
            error = std::max(error, std::abs(rounded[index] - row[index]));
        }
        return static_cast<float>(error);
    });
}

Constant Encoder::quantizedValues(DType storage) const {
    const ValueRange range{-INT8_MAX, INT8_MAX, storage == DType::U8 ? -INT8_MIN : 0};
    return encoded(*this, storage == DType::U8 ? "u8" : "i8", storage, weight.shape(),
                   [range](Row row, std::byte* destination) {
                       return quantizeRow(row, scaleOf(row), range, destination);
                   });
}

Constant Encoder::rowScales() const {
    return encoded(*this, "scales", DType::F32, {weight.shape().front()},
                   [](Row row, std::byte* destination) {
                       const float scale = scaleOf(row);
                       std::memcpy(destination, &scale, sizeof scale);
                       return 0.0F;
                   });
}

Constant Encoder::blocks(WeightFormat format) const {
    const bool isQ8 = format == WeightFormat::BlocksQ8;
    const std::int64_t blockBytes = kBlockScaleBytes + (isQ8 ? kBlockLength : kBlockLength / 2);
    const std::int64_t rows = weight.shape().front();
    const std::int64_t count = weight.size() / rows / kBlockLength;
    const auto kernel = [=](Row row, std::byte* destination) {
        float error = 0;
        for (std::int64_t index = 0; index < count; ++index) {
            const Row block = row.subspan(index * kBlockLength, kBlockLength);
            std::byte* const bytes = destination + (index * blockBytes);
            error = std::max(error, isQ8 ? encodeQ8(block, bytes) : encodeQ4(block, bytes));
        }
        return error;
    };
    return encoded(*this, nameOf(format), DType::U8, {rows, count * blockBytes}, kernel);
}

} // namespace circlet::passes
