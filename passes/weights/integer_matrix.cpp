#include "passes/weights/integer_matrix.h"

#include "ir/constant/map_elements.h"
#include "passes/weights/blocks.h"
#include "passes/weights/mapped_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace circlet::passes {
namespace {

int codeAt(const std::byte* codes, std::int64_t index, bool isSigned) {
    const auto code = static_cast<std::uint8_t>(codes[index]);
    return isSigned ? int{static_cast<std::int8_t>(code)} : int{code};
}

template <class Holds>
bool anyOf(const Constant& reals, const Holds& holds) {
    return findPiece(reals, [&](std::span<const std::byte> piece) {
        return std::ranges::any_of(
            std::span(reinterpret_cast<const float*>(piece.data()), piece.size() / sizeof(float)),
            holds);
    });
}

/// How a matrix's codes and scales become those of a format.
struct Recoding {
    WeightFormat format;
    bool isSigned;

    /// The code that becomes 0.
    int centre() const { return isSigned ? 0 : 1 << (bitsOf(format) - 1); }
    /// Only Q4_0 needs its negative scales, and the others may not have any.
    bool negates(double scale) const { return scale < 0 && format != WeightFormat::BlocksQ4; }
    /// 4 bits hold -8 but not 8, so their negated codes are lowered by one.
    int lowering(double scale) const { return negates(scale) && bitsOf(format) == 4 ? 1 : 0; }

    float scaleFor(double scale) const {
        return storedScale(negates(scale) ? -scale : scale, format);
    }

    void recode(const std::byte* codes, float scale, std::span<std::int8_t> results) const {
        const int sign = negates(scale) ? -1 : static_cast<int>(scale != 0);
        const int shift = (sign * centre()) + lowering(scale);
        for (std::int64_t index = 0; index < std::ssize(results); ++index) {
            const int code = (sign * codeAt(codes, index, isSigned)) - shift;
            results[index] = static_cast<std::int8_t>(std::clamp(code, -INT8_MAX, INT8_MAX));
        }
    }

    double offsetFor(double scale, double zeroPoint) const {
        const double steps = negates(scale) ? zeroPoint - centre() : centre() - zeroPoint;
        return scale == 0 ? 0 : (steps + lowering(scale)) * scaleFor(scale);
    }

    std::string name(std::string_view part) const {
        return fmt::format("{} of {} from {}", part, nameOf(format), centre());
    }
};

Constant recodedBytes(const IntegerMatrix& matrix, const Recoding& recoding) {
    const WeightFormat format = recoding.format;
    const std::int64_t columns = matrix.codes.shape().back();
    const std::int64_t blockLength = matrix.blockLength();
    const auto kernel = [=](auto rows, std::byte* destination) {
        const auto* scales = reinterpret_cast<const float*>(rows[1]);
        if (format == WeightFormat::Int8) {
            recoding.recode(rows[0], *scales,
                            std::span(reinterpret_cast<std::int8_t*>(destination), columns));
            return;
        }
        BlockCodes codes{};
        for (std::int64_t first = 0; first < columns; first += kBlockLength) {
            const float scale = scales[first / blockLength];
            recoding.recode(rows[0] + first, scale, codes);
            storeBlock(codes, recoding.scaleFor(scale), format,
                       destination + (first / kBlockLength * blockBytesOf(format)));
        }
    };
    const bool isPlain = format == WeightFormat::Int8;
    return mapRows(recoding.name("bytes"), isPlain ? DType::I8 : DType::U8,
                   {matrix.codes.shape().front(),
                    isPlain ? columns : columns / kBlockLength * blockBytesOf(format)},
                   {matrix.codes, matrix.scales}, kernel);
}

} // namespace

int IntegerMatrix::bits() const {
    const int raise = codes.dtype() == DType::I8 ? 8 : 0;
    const bool isWide = findPiece(codes, [&](std::span<const std::byte> piece) {
        std::uint8_t used = 0;
        for (const std::byte code : piece) {
            used |= static_cast<std::uint8_t>(static_cast<int>(code) + raise);
        }
        return used > 0xf;
    });
    return isWide ? 8 : 4;
}

Constant IntegerMatrix::reals() const {
    const auto kernel = [isSigned = codes.dtype() == DType::I8, columns = codes.shape().back(),
                         length = blockLength()](auto rows, std::byte* destination) {
        const auto* scale = reinterpret_cast<const float*>(rows[1]);
        const auto* zeroPoint = reinterpret_cast<const float*>(rows[2]);
        auto* results = reinterpret_cast<float*>(destination);
        for (std::int64_t first = 0; first < columns; first += length, ++scale, ++zeroPoint) {
            for (std::int64_t index = first; index < first + length; ++index) {
                results[index] =
                    (static_cast<float>(codeAt(rows[0], index, isSigned)) - *zeroPoint) * *scale;
            }
        }
    };
    return mapRows("reals", DType::F32, codes.shape(), {codes, scales, zeroPoints}, kernel);
}

bool IntegerMatrix::scalesFit(WeightFormat format) const {
    // Below this, an f16 has fewer than 8 significant bits.
    constexpr float kLeastPreciseHalf = 0x1p-17F;
    constexpr float kGreatestHalf = 0x1p15F;
    if (format == WeightFormat::Int8) {
        return !anyOf(scales, [](float scale) { return !std::isfinite(scale); });
    }
    return !anyOf(scales, [](float scale) { return !(std::abs(scale) <= kGreatestHalf); }) &&
           anyOf(scales, [](float scale) { return std::abs(scale) >= kLeastPreciseHalf; });
}

std::optional<IntegerMatrix::Packed> IntegerMatrix::packed(WeightFormat format) const {
    const bool blocksFit = format == WeightFormat::Int8 ? scales.shape().back() == 1
                                                        : blockLength() % kBlockLength == 0;
    if (!blocksFit || !scalesFit(format)) {
        return std::nullopt;
    }
    const Recoding recoding{format, codes.dtype() == DType::I8};
    Packed result{{recodedBytes(*this, recoding), format, codes.shape()}};
    const auto scalesAs = [&](DType dtype) {
        const auto scaleFor = [recoding](double scale) { return recoding.scaleFor(scale); };
        return mapElements<double>(recoding.name("scales"), dtype, scaleFor, scales);
    };
    if (format == WeightFormat::Int8) {
        result.weight.scales = scalesAs(DType::F32).reshaped({scales.size()});
    } else if (format == WeightFormat::Int4) {
        result.weight.scales = scalesAs(DType::F16);
    }
    const Constant offsets = mapElements<double>(
        recoding.name("offsets"), DType::F32,
        [recoding](double scale, double zeroPoint) { return recoding.offsetFor(scale, zeroPoint); },
        scales, zeroPoints);
    if (anyOf(offsets, [](float offset) { return offset != 0; })) {
        result.offsets = offsets;
    }
    return result;
}

} // namespace circlet::passes
