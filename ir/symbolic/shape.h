#pragma once

#include "ir/support/vectors.h"
#include "ir/symbolic/dim.h"

#include <fmt/base.h>

namespace circlet {

/// Dims that are sizes, and so never negative.
using Shape = Dims;

Dim product(std::span<const Dim> dims);
/// The product of `shape[first]` up to, not including, `shape[last]`.
Dim product(const Shape& shape, int first, int last);
bool isStatic(std::span<const Dim> dims);
/// Refuses the model unless every dim is static.
Ints toInts(std::span<const Dim> dims);
Dims toDims(std::span<const std::int64_t> values);
/// NumPy's rule: ranks align at the end.
Shape broadcastShapes(const Shape& a, const Shape& b);

std::string toString(std::span<const Dim> dims);

/// Lets fmt print a T through its toString.
template <class T>
struct ToStringFormatter {
    static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
    auto format(const T& value, fmt::format_context& context) const {
        return fmt::format_to(context.out(), "{}", toString(value));
    }
};

} // namespace circlet

template <>
struct fmt::formatter<circlet::Dim> : circlet::ToStringFormatter<circlet::Dim> {};
