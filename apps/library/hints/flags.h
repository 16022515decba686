#pragma once

#include "apps/library/options/options.h"

namespace circlet {

/// A model option as it stands on a command line. A switch has no value.
struct HintedFlag {
    std::string_view name;
    std::string value;

    auto operator<=>(const HintedFlag&) const = default;
};
using HintedFlags = std::vector<HintedFlag>;

/// The options with the flags added. Each takes the place of an earlier one that it contradicts.
ConvertOptions withFlags(ConvertOptions options, const HintedFlags& flags);

/// Those earlier ones.
HintedFlags contradicted(const ConvertOptions& options, const HintedFlags& flags);

std::vector<std::string> wordsOf(const HintedFlags& flags);

/// On one line, and quoted for a shell.
std::string pasteText(const HintedFlags& flags);

} // namespace circlet
