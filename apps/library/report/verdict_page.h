#pragma once

#include "apps/library/convert.h"
#include "apps/library/report/page.h"

namespace circlet {

/// The ONNX nodes of a report from `check`, each with its shapes, its cost and its verdict. The
/// summary lists what is no one node's fault.
Page verdictPage(const ConvertReport& report);

} // namespace circlet
