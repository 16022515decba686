#pragma once

#include "checkers/target.h"

#include <set>

namespace circlet::passes {

struct Calibration;
struct Rule;
class Placement;
class Statistics;
class WeightLog;

using NameSet = std::set<std::string, std::less<>>;

/// What the user may choose about the passes.
struct PassOptions {
    bool optimize = true;     ///< If not, the passes do only what the target needs.
    bool fullInteger = false; ///< Quantise the interface, and refuse any op on floats.
    WeightFormat weights = WeightFormat::F32;
    NameSet disabledRules;
    NameSet onlyRules;               ///< If not empty, no other rule fires.
    NameSet channelsLast;            ///< Inputs and outputs.
    std::set<Reason> acceptedLosses; ///< By the warning that tells of each.
    std::string seedInput;           ///< If not empty, the input to add that seeds random ops.
    std::optional<double> maskValue; ///< What masks hold in place of the lowest float and -inf.
    std::int64_t cachePositions = 0; ///< If not 0, a decoder's cache gets this fixed length.
    std::set<std::int64_t> prefillLengths; ///< How many tokens its entry points for prompts take.
    std::shared_ptr<const Calibration> calibration; ///< If not null, the model is quantised by it.

    bool allows(const Rule& rule) const;
    bool accepts(Reason loss) const { return acceptedLosses.contains(loss); }
};

/// Stops the optional rules after some firings, so that a wrong result can be bisected.
struct RewriteLimit {
    struct Firing {
        std::string_view pass;
        std::string_view rule;
        Origin origin;
    };

    std::int64_t limit = 0;
    std::int64_t fired = 0;
    std::string_view runningPass;
    Firing last;
};

/// What the passes of one conversion share.
struct PassContext {
    const checkers::Target& target;
    Diagnostics& diagnostics;
    PassOptions options = {};
    Statistics* statistics = nullptr;     ///< Null if nobody asks.
    WeightLog* weightLog = nullptr;       ///< Likewise.
    Placement* placement = nullptr;       ///< Null without an accelerator's profile.
    RewriteLimit* rewriteLimit = nullptr; ///< Null without one.

    bool allows(const Rule& rule) const { return options.allows(rule) && !isOverLimit(rule); }
    bool isOverLimit(const Rule& rule) const;
    void countFiring(const Rule& rule, const OriginPtr& origin) const;
    /// For rewriting that may be thrown away: its firings are neither counted nor limited.
    PassContext forTrial() const;
};

} // namespace circlet::passes
