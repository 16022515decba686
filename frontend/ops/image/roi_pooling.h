#pragma once

#include "frontend/catalog/importers.h"

namespace circlet::frontend {

/// The importers of the ops that pool regions of interest.
Importers roiPoolingImporters();

} // namespace circlet::frontend
