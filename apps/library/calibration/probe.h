#pragma once

#include "apps/library/convert.h"

#include <nlohmann/json_fwd.hpp>

namespace circlet {

/// A probe is the model as a pass of the calibration leaves it, with its activations as further
/// outputs. `circlet quantize` runs probes to see inside the model.
struct ProbeOptions {
    std::string after;                ///< The pass.
    std::optional<DType> activations; ///< Without a calibration; by default the target's first.
    bool onlyOutputs = false;         ///< It has no further outputs.
    std::filesystem::path folder;     ///< It gets the file, and the layers' float weights.
};

/// Writes a probe, and fills in `description`: its tensors, its layers, its groups of channels, the
/// target's schemes and a calibration's header. The report's output is the file.
ConvertReport writeProbe(ConvertOptions options, const ProbeOptions& probe,
                         nlohmann::ordered_json& description);

} // namespace circlet
