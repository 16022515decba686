#pragma once

#include "checkers/target.h"

#include <cstdint>
#include <functional>

namespace circlet {

/// Fails with a usage error unless the target reads weights in this format.
void requireWeightFormat(const checkers::Target& target, WeightFormat format);

/// Refuses a file that is too large for the target, and tells which weight formats would make it
/// how much smaller.
void requireLoadableSize(const checkers::Target& target, std::uint64_t size,
                         const std::function<std::uint64_t(WeightFormat)>& sizeWith);

} // namespace circlet
