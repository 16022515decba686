#pragma once

#include "checkers/target.h"

namespace circlet::checkers {

Target oneTarget();

} // namespace circlet::checkers
