#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string_view>

namespace circlet::checkers {

/// A fault of a runtime, which a valid file can meet. Each is described and cured in the file of
/// its name in passes/workarounds/.
enum class Defect : std::uint8_t {
    BranchStorage,
    CachedWeights,
    ConstantOutputs,
    DeferredAllocation,
    DynamicOutputSignatures,
    EarlyShapeInference,
    EmptyOperands,
    EmptyOutputs,
    FlattenedDenseResults,
    FreedOutputs,
    FreedRegionOperands,
    InPlaceReshapes,
    ReallocatedOutputs,
    StaleShapes,
    StaticBranchResults,
    ZeroIterationLoops,
    UniformOperands,
};
using Defects = std::set<Defect>;

const std::map<std::string_view, Defect>& defectsByName();

} // namespace circlet::checkers
