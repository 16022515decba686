#include "checkers/defect.h"

namespace circlet::checkers {

const std::map<std::string_view, Defect>& defectsByName() {
    using enum Defect;
    static const std::map<std::string_view, Defect> kDefects{
        {"branch-storage", BranchStorage},
        {"cached-weights", CachedWeights},
        {"constant-outputs", ConstantOutputs},
        {"deferred-allocation", DeferredAllocation},
        {"dynamic-output-signatures", DynamicOutputSignatures},
        {"early-shape-inference", EarlyShapeInference},
        {"empty-operands", EmptyOperands},
        {"empty-outputs", EmptyOutputs},
        {"flattened-dense-results", FlattenedDenseResults},
        {"freed-outputs", FreedOutputs},
        {"freed-region-operands", FreedRegionOperands},
        {"in-place-reshapes", InPlaceReshapes},
        {"reallocated-outputs", ReallocatedOutputs},
        {"stale-shapes", StaleShapes},
        {"static-branch-results", StaticBranchResults},
        {"zero-iteration-loops", ZeroIterationLoops},
        {"uniform-operands", UniformOperands},
    };
    return kDefects;
}

} // namespace circlet::checkers
