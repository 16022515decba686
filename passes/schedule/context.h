#pragma once

#include "checkers/target.h"

#include <set>

namespace circlet::passes {

class Placement;
class Statistics;
class WeightLog;

using NameSet = std::set<std::string, std::less<>>;

/// What the user may choose about the passes.
struct PassOptions {
    bool optimize = true; ///< If not, the passes do only what the target needs.
    WeightFormat weights = WeightFormat::F32;
    NameSet disabledRules;
    NameSet channelsLast;            ///< Inputs and outputs.
    std::set<Reason> acceptedLosses; ///< By the warning that tells of each.
    std::string seedInput;           ///< If not empty, the input to add that seeds random ops.

    bool allows(std::string_view rule) const { return optimize && !disabledRules.contains(rule); }
    bool accepts(Reason loss) const { return acceptedLosses.contains(loss); }
};

/// What the passes of one conversion share.
struct PassContext {
    const checkers::Target& target;
    Diagnostics& diagnostics;
    PassOptions options = {};
    Statistics* statistics = nullptr; ///< Null if nobody asks.
    WeightLog* weightLog = nullptr;   ///< Likewise.
    Placement* placement = nullptr;   ///< Null without an accelerator's profile.
};

} // namespace circlet::passes
