#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

namespace circlet {

using Ints = std::vector<std::int64_t>;

/// first, first + 1, ..., last - 1.
Ints range(std::int64_t first, std::int64_t last);

template <class T>
std::vector<T> concatenated(std::vector<T> first, const std::vector<T>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

/// `items[first]` up to, not including, `items[last]`.
template <class T>
std::vector<T> subrange(const std::vector<T>& items, std::ptrdiff_t first, std::ptrdiff_t last) {
    return {items.begin() + first, items.begin() + last};
}

/// `items` with another value at `index`.
template <class T>
std::vector<T> withElement(std::vector<T> items, std::ptrdiff_t index,
                           std::type_identity_t<T> value) {
    items.at(index) = std::move(value);
    return items;
}

template <class T>
std::vector<T> withoutElement(std::vector<T> items, std::ptrdiff_t index) {
    items.erase(items.begin() + index);
    return items;
}

} // namespace circlet
