#include "passes/pipeline.h"

#include "ir/graph/verifier.h"
#include "passes/check_support.h"
#include "passes/forms/forms.h"
#include "passes/infer_shapes.h"
#include "passes/layout/channels_last.h"
#include "passes/layout/layout.h"
#include "passes/legalize/legalize.h"
#include "passes/lower/dynamic_results.h"
#include "passes/lower/late_outputs.h"
#include "passes/lower/lower.h"
#include "passes/non_finite/repair.h"
#include "passes/place/place.h"
#include "passes/quantize/quantize.h"
#include "passes/schedule/statistics.h"
#include "passes/simplify/divisions.h"
#include "passes/simplify/simplify.h"
#include "passes/weights/compress.h"
#include "passes/weights/scaled_results.h"

#include <array>

namespace circlet::passes {
namespace {

constexpr auto kPipeline = std::to_array<Pass>({
    {"infer-shapes", inferShapes},
    {"make-channels-last", makeChannelsLast},
    {"drop-empty-inputs", dropEmptyInputs},
    {"lower-random", lowerRandom},
    {"lower-floats", lowerFloats},
    {"relax-divisions", relaxDivisions},
    {"simplify", simplify},
    // What makes transposes comes before the layout, which removes them.
    {"legalize-structure", legalizeStructure},
    {"assign-layout", assignLayout},
    {"simplify-structure", simplifyKeepingStructure},
    // Integer kernels are matched while the model's 8-bit tensors still have their own types.
    {"fold-quantization", foldQuantization},
    {"lower-integers", lowerIntegers},
    {"legalize", legalize},
    {"fuse", fuseKeepingLegal},
    {"repair-non-finite", repairNonFinite},
    {"place", placeOnDevice},
    {"compress-weights", compressWeights},
    {"choose-forms", chooseForms},
    {"separate-outputs", separateOutputs},
    {"lower-shapes", lowerShapes},
    {"legalize-shapes", legalize},
    {"separate-size-outputs", separateOutputs},
    {"copy-late-outputs", copyLateOutputs},
    {"settle-empty-outputs", settleEmptyOutputs},
    {"make-results-dynamic", makeResultsDynamic},
    {"announce-late-shapes", announceLateShapes},
    {"make-branches-dynamic", makeBranchesDynamic},
    {"protect-shared-tensors", protectSharedTensors},
    {"check-support", checkSupport},
});

} // namespace

std::span<const Pass> pipeline() {
    return kPipeline;
}

std::set<std::string_view> optionalRuleNames() {
    std::set<std::string_view> names{kIntegerKernelRule, kKernelRoundingRule, kDivisionRule};
    for (const Rule& rule :
         joined(joined(allSimplifications(), allForms()), resultScalingRules())) {
        names.insert(rule.name);
    }
    for (const Rule& rule : joined(deviceRemedies(), deviceSimplifications())) {
        names.insert(rule.name);
    }
    return names;
}

Graph runPasses(std::span<const Pass> passes, Graph graph, const PassContext& context) {
    for (const Pass& pass : passes) {
        const auto run = [&] { graph = pass.run(std::move(graph), context); };
        if (context.statistics) {
            context.statistics->record(pass.name, run);
        } else {
            run();
        }
    }
    verify(graph);
    return graph;
}

} // namespace circlet::passes
