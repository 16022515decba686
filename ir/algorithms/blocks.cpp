#include "ir/algorithms/blocks.h"

#include "ir/support/limits.h"

namespace circlet {

Blocks blocksFor(const Dim& terms, std::int64_t longest) {
    // The upper limits change nothing for a tensor that fits in memory, but show that the
    // arithmetic fits i32.
    const Dim bounded = clamp(terms, 1, limits::kDim - longest);
    const Dim count = ceilDiv(bounded, longest);
    return {bounded, count, min(floorDiv(bounded - 1, count) + 1, longest)};
}

} // namespace circlet
