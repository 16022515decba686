#pragma once

#include "apps/library/convert.h"

namespace circlet {

/// For each reason that blocks the model, the flags that remove it. Flags are only offered once the
/// passes have run with them, so this takes the time of several conversions.
std::map<Reason, Hint> hintsFor(const ConvertOptions& options, const ConvertReport& refused);

} // namespace circlet
