#pragma once

#include "checkers/target.h"

namespace circlet::checkers {

/// The rank that rows allow if the kernel has no limit. Higher ranks are untested.
inline constexpr int kMaxTfLiteRank = 6;

/// The types and kernels that LiteRT and luci both have. It holds no defect of either.
Target tfLiteTarget(std::string_view name, const Format& format);

} // namespace circlet::checkers
