#include "passes/weights/blocks.h"

#include "ir/constant/lanes.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace circlet::passes {
namespace {

constexpr float kLeastNibble = -8;
constexpr float kGreatestNibble = 7;

float nearestCode(float steps, float least, float greatest) {
    // Floats this large have no fraction, so adding it rounds, in a form that vectorises.
    constexpr float kWhole = 0x1.8p23F;
    return (std::min(std::max(steps, least), greatest) + kWhole) - kWhole;
}

double roundedTo(DType dtype, double value) {
    std::array<std::byte, sizeof value> bytes{};
    storeLanes(dtype, std::span<const double>(&value, 1), bytes.data());
    loadLanes(dtype, bytes.data(), std::span(&value, 1));
    return value;
}

/// Rounds the block with several scales around `widest`, at which nothing is clipped, and fits a
/// scale to each set of codes by least squares. Large weights count for more, since a model depends
/// on them more. Two trials give the peak 7 and 6 steps, which keeps a block that was rounded so.
float searchScale(Block block, float widest, float peak) {
    const float peakSteps = std::abs(peak / widest);
    const std::array stretches{1.0F,  1.03F,  1.065F,        1.1F,
                               1.15F, 0.955F, 7 / peakSteps, 6 / peakSteps};
    std::array<float, stretches.size()> correlations{};
    std::array<float, stretches.size()> energies{};
    const float inverse = 1 / widest;
    float meanSquare = 0;
    for (const float weight : block) {
        meanSquare += (weight * inverse) * (weight * inverse) / kBlockLength;
    }
    for (const float weight : block) {
        const float steps = weight * inverse;
        const float importance = std::sqrt(meanSquare + (steps * steps));
        for (std::size_t trial = 0; trial < stretches.size(); ++trial) {
            const float code = nearestCode(steps * stretches[trial], kLeastNibble, kGreatestNibble);
            correlations[trial] += importance * code * steps;
            energies[trial] += importance * code * code;
        }
    }
    // The fit lowers the weighted squared error by this much.
    const auto gainOf = [&](std::size_t trial) {
        return correlations[trial] * correlations[trial] / energies[trial];
    };
    std::size_t best = 0;
    for (std::size_t trial = 1; trial < stretches.size(); ++trial) {
        best = gainOf(trial) > gainOf(best) ? trial : best;
    }
    return widest * (correlations[best] / energies[best]);
}

std::byte nibbles(int low, int high) {
    return (static_cast<std::byte>(low) & std::byte{0xf}) | (static_cast<std::byte>(high) << 4U);
}

} // namespace

int bitsOf(WeightFormat format) {
    return format == WeightFormat::BlocksQ4 || format == WeightFormat::Int4 ? 4 : 8;
}

std::int64_t blockBytesOf(WeightFormat format) {
    return (kBlockLength * bitsOf(format) / 8) +
           (format == WeightFormat::Int4 ? 0 : kBlockScaleBytes);
}

float storedScale(double scale, WeightFormat format) {
    if (format == WeightFormat::Int8) {
        return static_cast<float>(std::max(scale, 0x1p-126));
    }
    // XNNPACK refuses a scale of 0, and computes with the others as bf16.
    return static_cast<float>(roundedTo(
        DType::F16,
        format == WeightFormat::Int4 ? roundedTo(DType::BF16, std::max(scale, 0x1p-24)) : scale));
}

float bestScale(Block block, WeightFormat format) {
    const auto [least, greatest] = std::ranges::minmax(block);
    const float peak = -least > greatest ? least : greatest;
    if (bitsOf(format) == 8) {
        return storedScale(std::abs(peak) / INT8_MAX, format);
    }
    // A scale that may be negative gives the peak the longer side of the range, whatever its sign.
    const float widest = format == WeightFormat::Int4
                             ? std::max(least / kLeastNibble, greatest / kGreatestNibble)
                             : peak / kLeastNibble;
    return storedScale(std::isnormal(widest) ? searchScale(block, widest, peak) : 0, format);
}

float quantize(std::span<const float> weights, float scale, WeightFormat format,
               std::int8_t* codes) {
    const float least = bitsOf(format) == 4 ? kLeastNibble : -INT8_MAX;
    const float greatest = bitsOf(format) == 4 ? kGreatestNibble : INT8_MAX;
    const float inverse = scale != 0 ? 1 / scale : 0;
    float error = 0;
    for (std::size_t index = 0; index < weights.size(); ++index) {
        const float code = nearestCode(weights[index] * inverse, least, greatest);
        codes[index] = static_cast<std::int8_t>(code);
        error = std::max(error, std::abs(weights[index] - (code * scale)));
    }
    return std::isfinite(scale) ? error : INFINITY;
}

void storeBlock(const BlockCodes& codes, float scale, WeightFormat format, std::byte* destination) {
    constexpr std::size_t kHalf = kBlockLength / 2;
    if (format == WeightFormat::Int4) {
        for (std::size_t index = 0; index < kHalf; ++index) {
            destination[index] = nibbles(codes[2 * index], codes[(2 * index) + 1]);
        }
        return;
    }
    storeHalf(scale, destination);
    if (format == WeightFormat::BlocksQ8) {
        std::memcpy(destination + kBlockScaleBytes, codes.data(), codes.size());
        return;
    }
    for (std::size_t index = 0; index < kHalf; ++index) {
        destination[kBlockScaleBytes + index] = nibbles(codes[index] + 8, codes[index + kHalf] + 8);
    }
}

void storeHalf(double value, std::byte* destination) {
    storeLanes(DType::F16, std::span<const double>(&value, 1), destination);
}

} // namespace circlet::passes
