#pragma once

#include "apps/library/convert.h"
#include "apps/library/report/drawing.h"

namespace circlet {

/// The ONNX nodes of a report from `check`, each coloured by its verdict and labelled with its
/// codes.
Drawing drawVerdict(const ConvertReport& report);

} // namespace circlet
