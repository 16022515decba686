#pragma once

#include "checkers/target.h"

namespace circlet::checkers {

Target onertTarget(const Defects& defects);
void addIntegerKernelsOfOnert(Target& target);

Defects onertDefects();
/// Adds to the target's kernels the conditions that follow from its defects.
void addOnertDefects(Target& target);
std::vector<DefectiveKernels> onertFloatDefects();
Costs onertCosts();

} // namespace circlet::checkers
