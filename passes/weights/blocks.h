#pragma once

#include "ir/weight_format.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

// One block of a weight format: its scale, its codes, and their bytes.
namespace circlet::passes {

/// The block formats share a scale among so many neighbours in a row.
inline constexpr std::int64_t kBlockLength = 32;
/// The f16 scale, which a block of GGML's starts with.
inline constexpr std::int64_t kBlockScaleBytes = 2;

using Block = std::span<const float, kBlockLength>;
/// Each weight of a block stands for its code times the scale.
using BlockCodes = std::array<std::int8_t, kBlockLength>;

/// Of an integer format: 4 or 8.
int bitsOf(WeightFormat format);
/// How many bytes `storeBlock` writes.
std::int64_t blockBytesOf(WeightFormat format);

/// The nearest scale that the format holds and its kernel computes with. It is infinite if there is
/// none.
float storedScale(double scale, WeightFormat format);
/// The stored scale that suits a block. With 4 bits, a search finds the one of the least error.
float bestScale(Block block, WeightFormat format);
/// Rounds each weight to the nearest code, and gives the largest error.
float quantize(std::span<const float> weights, float scale, WeightFormat format,
               std::int8_t* codes);
/// Writes the codes as the format orders them, after the scale if it has that in its blocks.
void storeBlock(const BlockCodes& codes, float scale, WeightFormat format, std::byte* destination);
void storeHalf(double value, std::byte* destination);

} // namespace circlet::passes
