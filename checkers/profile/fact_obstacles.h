#pragma once

#include "checkers/profile/profile.h"

namespace circlet::checkers {

/// What follows from the facts by which a node breaks the limit, the most telling obstacle first.
Obstacles obstaclesBehind(const Limit& limit, const Facts& facts);

/// Those that a limit may name. The remedies for the others rely on what only a target's table
/// knows, such as that a bias is missing.
Obstacles obstaclesOfLimits();

} // namespace circlet::checkers
