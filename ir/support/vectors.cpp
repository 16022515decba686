#include "ir/support/vectors.h"

#include <algorithm>
#include <numeric>

namespace circlet {

Ints range(std::int64_t first, std::int64_t last) {
    Ints values(std::max<std::int64_t>(last - first, 0));
    std::iota(values.begin(), values.end(), first);
    return values;
}

} // namespace circlet
