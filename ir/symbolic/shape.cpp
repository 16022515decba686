#include "ir/symbolic/shape.h"

#include "ir/support/error.h"

#include <algorithm>
#include <numeric>

namespace circlet {

Dim product(std::span<const Dim> dims) {
    // From the back, where the static sizes mostly are, since their products cost nothing.
    return std::accumulate(dims.rbegin(), dims.rend(), Dim(1), std::multiplies<>());
}

Dim product(const Shape& shape, int first, int last) {
    return product(std::span(shape).subspan(first, last - first));
}

bool isStatic(std::span<const Dim> dims) {
    return std::ranges::all_of(dims, &Dim::isStatic);
}

Ints toInts(std::span<const Dim> dims) {
    Ints values(dims.size());
    std::ranges::transform(dims, values.begin(), &Dim::value);
    return values;
}

Dims toDims(std::span<const std::int64_t> values) {
    return {values.begin(), values.end()};
}

Shape broadcastShapes(const Shape& a, const Shape& b) {
    Shape result = a.size() >= b.size() ? a : b;
    const Shape& shorter = a.size() >= b.size() ? b : a;
    const std::size_t offset = result.size() - shorter.size();
    for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
        Dim& size = result[offset + axis];
        const Dim& other = shorter[axis];
        if (provablyDifferent(size, other) && provablyDifferent(size, 1) &&
            provablyDifferent(other, 1)) {
            fail(Reason::InvalidNode, "shapes {} and {} do not broadcast", toString(a),
                 toString(b));
        }
        size = broadcast(size, other);
    }
    return result;
}

std::string toString(std::span<const Dim> dims) {
    std::string text;
    for (const Dim& dim : dims) {
        text += (text.empty() ? "" : ", ") + toString(dim);
    }
    return "[" + text + "]";
}

} // namespace circlet
