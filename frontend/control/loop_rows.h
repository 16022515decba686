#pragma once

#include "frontend/control/loop.h"

namespace circlet::frontend {

/// As buildLoop, for ONNX's Loop. Exporters write a body that reads `x[i]` and appends to a list,
/// which as it stands would copy all of both in each iteration. So such a tensor is scanned, and
/// such a list is collected as rows.
LoopResults buildLoopOverRows(OnnxNode& node, const Loop& loop);

} // namespace circlet::frontend
