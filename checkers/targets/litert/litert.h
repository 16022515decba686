#pragma once

#include "checkers/target.h"

namespace circlet::checkers {

Target litertTarget(const Defects& defects);
void addIntegerKernelsOfLitert(Target& target);

Defects litertDefects();
/// Each adds to the target's kernels the conditions that follow from one defect, if it has that.
void avoidEmptyOperandsOfLitert(Target& target);
void avoidFedWeightsOfLitert(Target& target);
void avoidUniformOperandsOfLitert(Target& target);
std::vector<DefectiveKernels> litertFloatDefects();

} // namespace circlet::checkers
