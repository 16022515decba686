#pragma once

#include "checkers/profile/profile.h"

namespace circlet {

/// Reads a shipped profile by its name, or else a TOML file. A mistake fails with its line.
checkers::Profile readProfile(const std::string& nameOrPath);

bool isShippedProfile(std::string_view name);
std::vector<std::string> shippedProfileNames();

/// The TOML text of a shipped profile. Fails with a usage error that lists the names.
std::string_view shippedProfile(std::string_view name);

} // namespace circlet
