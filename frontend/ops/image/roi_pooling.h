#pragma once

#include "frontend/catalog/importers.h"

namespace circlet::frontend {

/// The part of the sampling family that pools regions of interest.
Importers roiPoolingImporters();

} // namespace circlet::frontend
