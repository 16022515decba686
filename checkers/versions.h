#pragma once

#include "checkers/kernel.h"

namespace circlet::checkers {

/// The first version of the operator that has the candidate's types and options. A runtime or a
/// delegate that knows only older versions declines it, rather than ignoring what is new.
int versionOf(const Candidate& candidate);

} // namespace circlet::checkers
