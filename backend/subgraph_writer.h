#pragma once

#include "backend/model_writer.h"

namespace circlet::backend {

/// Writes the graph as the next subgraph, one operator for each kernel, and its regions after it.
void writeEntryPoint(const EntryPoint& entry, ModelWriter& model);

} // namespace circlet::backend
