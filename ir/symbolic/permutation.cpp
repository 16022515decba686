#include "ir/symbolic/permutation.h"

#include <algorithm>

namespace circlet {

Permutation Permutation::identity(int rank) {
    return {range(0, rank)};
}

Permutation Permutation::moving(int rank, int from, int to) {
    Ints axes = withoutElement(range(0, rank), from);
    axes.insert(axes.begin() + to, from);
    return {std::move(axes)};
}

Permutation Permutation::swapping(int rank, int first, int second) {
    Permutation result = identity(rank);
    std::swap(result.axes.at(first), result.axes.at(second));
    return result;
}

bool Permutation::isValid() const {
    return std::ranges::is_permutation(axes, range(0, rank()));
}

bool Permutation::isIdentity() const {
    return std::ranges::is_sorted(axes);
}

Permutation Permutation::inverse() const {
    Ints result(axes.size());
    for (int position = 0; position < rank(); ++position) {
        result[axes[position]] = position;
    }
    return {std::move(result)};
}

Ints Permutation::significantAxes(const Shape& shape) const {
    Ints result = axes;
    std::erase_if(result, [&](std::int64_t axis) { return shape[axis] == 1; });
    return result;
}

} // namespace circlet
