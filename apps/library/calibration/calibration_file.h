#pragma once

#include "apps/library/options/options.h"
#include "passes/calibration/activations.h"
#include "passes/calibration/calibration.h"

namespace circlet {

/// The version of the format that `circlet quantize` writes.
inline constexpr int kCalibrationVersion = 1;

/// Reads the file that `options.calibration` names. Fails unless it was made for their model, their
/// target and their format of weights. Its weights stay in the file until they are written.
std::shared_ptr<const passes::Calibration> readCalibration(const ConvertOptions& options);

/// What a calibration says of itself, and of the conversion and the graph that it is for.
std::map<std::string, std::string> calibrationHeader(const ConvertOptions& options,
                                                     const passes::Activations& activations,
                                                     DType dtype);

} // namespace circlet
