#include "ir/weight_format.h"

#include "ir/support/error.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace circlet {
namespace {

constexpr auto kNames =
    std::to_array<std::string_view>({"f32", "f16", "int8", "q8_0", "q4_0", "int4"});

} // namespace

std::string_view nameOf(WeightFormat format) {
    return kNames.at(static_cast<std::size_t>(format));
}

WeightFormat weightFormatNamed(std::string_view name) {
    const auto* found = std::ranges::find(kNames, name);
    if (found == kNames.end()) {
        fail(Reason::BadUsage, "there is no weight format '{}'; there are {}", name,
             fmt::join(kNames, ", "));
    }
    return static_cast<WeightFormat>(found - kNames.begin());
}

std::vector<std::string> weightFormatNames() {
    return {kNames.begin(), kNames.end()};
}

} // namespace circlet
