#include "ir/support/hash.h"

#define XXH_INLINE_ALL // Most inputs are a few bytes, for which the call costs the most.
#include <xxhash.h>

#include <array>

namespace circlet {

Digest& Digest::addBytes(std::span<const std::byte> bytes) {
    const XXH128_hash_t added = XXH3_128bits(bytes.data(), bytes.size());
    const std::array<std::uint64_t, 4> both{low, high, added.low64, added.high64};
    const XXH128_hash_t mixed = XXH3_128bits(both.data(), sizeof both);
    low = mixed.low64;
    high = mixed.high64;
    return *this;
}

} // namespace circlet
