#include "passes/pipeline.h"

#include "ir/graph/verifier.h"
#include "passes/calibration/calibration.h"
#include "passes/check_speed.h"
#include "passes/check_support.h"
#include "passes/decoder/fixed_cache.h"
#include "passes/forms/forms.h"
#include "passes/half_precision/half_precision.h"
#include "passes/interface/interface.h"
#include "passes/layout/channels_last.h"
#include "passes/layout/layout.h"
#include "passes/legalize/legalize.h"
#include "passes/lower_random.h"
#include "passes/masks.h"
#include "passes/non_finite/repair.h"
#include "passes/place/place.h"
#include "passes/quantize/quantize.h"
#include "passes/schedule/statistics.h"
#include "passes/simplify/divisions.h"
#include "passes/simplify/pixel_shuffles.h"
#include "passes/simplify/simplify.h"
#include "passes/sizes/infer_shapes.h"
#include "passes/sizes/lower_shapes.h"
#include "passes/types/lower_types.h"
#include "passes/types/narrow_integers.h"
#include "passes/weights/compress.h"
#include "passes/weights/own_weights.h"
#include "passes/workarounds/workarounds.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace circlet::passes {
namespace {

constexpr auto kPrepare = std::to_array<Pass>({
    {"infer-shapes", inferShapes, "Solves the equalities between sizes that ops imply"},
    {"make-channels-last", makeChannelsLast, "Applies `--nhwc`"},
    {"drop-empty-inputs", dropEmptyInputs, "Leaves out empty inputs that cannot be fed"},
    {"lower-random", lowerRandom, "Turns random draws into hashes of a seed"},
    {"lower-floats", lowerFloats, "Computes other float types in f32"},
    {"pack-own-weights", packOwnWeights, "Gives the model's quantised matrices integer kernels",
     ownWeightRules},
    {"fix-cache", fixCache, "Applies `--cache`"},
    {"narrow-integers", narrowIntegers, "Computes in i32, for a device without i64"},
    {"replace-masks", replaceMasks, "Applies `--mask-value`"},
    {"shrink-masks", shrinkMasks, "Keeps masks within f16, for a device that computes in it"},
});

constexpr auto kOptimize = std::to_array<Pass>({
    {"relax-divisions", relaxDivisions, "Turns divisions into products where that is safe",
     divisionRules},
    {"fold-pixel-shuffles", foldPixelShuffles,
     "Moves the channel order of pixel shuffles into weights", pixelShuffleRules},
    {"simplify", simplify, "Folds and merges ops", simplifications},
    {"scale-norms", scaleNorms, "Keeps sums of squares within f16, for such a device"},
    // What makes transposes comes before the layout, which removes them.
    {"legalize-structure", legalizeStructure, "Applies the remedies that move axes",
     structuralRemedies},
    {"assign-layout", assignLayout, "Orders the axes so that the least data is transposed",
     layoutRules},
    {"simplify-structure", simplifyKeepingStructure, "Simplifies without undoing those remedies",
     simplifications},
});

constexpr auto kQuantize = std::to_array<Pass>({
    {"prepare-quantization", prepareQuantization,
     "With `--calibration`, makes convolutions of the ops that scale and shift channels"},
    {"equalize-channels", equalizeChannels, "Evens out the ranges of channels between layers"},
    {"insert-quantization", insertQuantization,
     "Applies the calibration's ranges and weights, where there are integer kernels"},
    // Integer kernels are matched while the model's 8-bit tensors still have their own types.
    {"fold-quantization", foldQuantization, "Chooses integer kernels", quantizationRules},
    {"lower-integers", lowerIntegers, "Computes other integer types in i32 or i64"},
});

constexpr auto kLegalize = std::to_array<Pass>({
    {"legalize", legalize, "Applies a remedy to each node that the target rejects", allRemedies},
    {"fuse", fuseKeepingLegal, "Simplifies and fuses activations, where the target accepts it",
     allSimplifications},
    // The kernels that its remedies bring in need guarding too.
    {"place", placeOnDevice, "Applies the remedies for the limits of `--profile`", placementRules},
    {"repair-non-finite", repairNonFinite, "Guards kernels that mishandle infinity or NaN"},
    {"compress-weights", compressWeights, "Applies `--weights`", compressionRules},
    {"choose-forms", chooseForms, "Gives each op its fastest form", allForms},
    {"check-speed", checkSpeed, "Warns of formulas that are far slower than a kernel would be"},
});

// After lower-shapes, no pass may rebuild the graph: the builder drops `Node::sizes`.
constexpr auto kLower = std::to_array<Pass>({
    // Which outputs need a copy depends on what this makes dynamic.
    {"cure-deferred-allocation", cureDeferredAllocation,
     "Allocates results whose kernels would not"},
    {"separate-outputs", separateOutputs, "Gives each output a tensor of its own"},
    {"lower-shapes", lowerShapes, "Computes dynamic sizes in tensors"},
    {"legalize-shapes", legalize, "Applies the remedies to that arithmetic", allRemedies},
});

// These add nodes that compute nothing, so no pass may fold after them.
constexpr auto kWorkarounds = std::to_array<Pass>({
    {"cure-early-shape-inference", cureEarlyShapeInference,
     "Keeps the runtime from sizing a result early"},
    // The passes since separate-outputs add outputs that are sizes, and readers of other outputs.
    {"separate-size-outputs", separateOutputs, "Gives each output a tensor of its own again"},
    {"copy-shared-results", copySharedResults, "Keeps a device from fusing away what it hands on"},
    {"cure-reallocated-outputs", cureReallocatedOutputs,
     "Copies outputs that are allocated during the run"},
    {"cure-empty-outputs", cureEmptyOutputs, "Copies outputs that may be empty"},
    {"cure-stale-shapes", cureStaleShapes, "Tells the runtime that data changed a shape"},
    {"cure-branch-storage", cureBranchStorage, "Makes each If dynamic from the start"},
    {"cure-in-place-reshapes", cureInPlaceReshapes, "Copies what would be overwritten too soon"},
});

constexpr auto kCheck = std::to_array<Pass>({
    {"check-placement", checkPlacement, "Judges the final graph by the profile"},
    {"check-support", checkSupport, "Reports what the target still rejects"},
    {"check-full-integer", checkFullInteger, "With `--full-integer`, reports what is still float"},
});

constexpr auto kStages = std::to_array<Stage>({
    {"prepare", kPrepare, "Every float has a type that the target computes in", findForeignFloat},
    {"optimize", kOptimize, "No node is rejected for its axes, padding, groups or dilation",
     findStructuralRejection},
    {"quantize", kQuantize,
     "No `quantize`, `dequantize` or `reinterpret` is left, and the target takes the interface's "
     "types",
     findUnloweredInteger},
    {"legalize", kLegalize, "The target accepts every node", findRejection},
    {"lower", kLower, "No `shape_expr` or `bind` is left, and each dynamic size has its tensor",
     findUnloweredSize},
    {"workarounds", kWorkarounds,
     "The last two invariants still hold, and no two outputs share a tensor", findUnwritableNode},
    {"check", kCheck, "The target accepts every node, or the model is refused", findRejection},
});

/// The stage whose passes are the last of `done`, or null.
const Stage* completedStage(std::span<const Pass> done) {
    const auto* stage = std::ranges::find_if(kStages, [&](const Stage& each) {
        return done.size() >= each.passes.size() &&
               std::ranges::equal(done.last(each.passes.size()), each.passes, {}, &Pass::name,
                                  &Pass::name);
    });
    return stage == kStages.end() ? nullptr : stage;
}

/// Only the end of the pipeline shows it, so this tries the passes after `last` on a copy.
bool isRefused(const Graph& graph, const Pass& last, const PassContext& context) {
    if (context.diagnostics.blocked()) {
        return true;
    }
    Diagnostics diagnostics;
    try {
        runPasses(pipeline().subspan(positionOf(last.name) + 1), graph,
                  {context.target, diagnostics, context.options});
    } catch (const Error& error) {
        return error.reason() != Reason::InternalError;
    }
    return diagnostics.blocked();
}

void verifyAfter(std::span<const Pass> done, const Graph& graph, const PassContext& context) {
    try {
        verify(graph);
    } catch (const Error& error) {
        fail(Reason::InternalError, "after the pass '{}': {}", done.back().name, error.what());
    }
    const Stage* stage = completedStage(done);
    const Finding violation = stage ? stage->findViolation(graph, context.target) : std::nullopt;
    if (violation && !isRefused(graph, done.back(), context)) {
        fail(Reason::InternalError, "the stage '{}' breaks its invariant at {}", stage->name,
             *violation);
    }
}

} // namespace

std::span<const Stage> stages() {
    return kStages;
}

std::span<const Pass> pipeline() {
    static const std::vector<Pass> kPasses = [] {
        std::vector<Pass> passes;
        for (const Stage& stage : kStages) {
            passes.insert(passes.end(), stage.passes.begin(), stage.passes.end());
        }
        return passes;
    }();
    return kPasses;
}

std::size_t positionOf(std::string_view passName) {
    const auto pass = std::ranges::find(pipeline(), passName, &Pass::name);
    if (pass == pipeline().end()) {
        fail(Reason::BadUsage, "there is no pass '{}'; there are {}", passName,
             fmt::join(std::views::transform(pipeline(), &Pass::name), ", "));
    }
    return pass - pipeline().begin();
}

std::vector<ListedRule> allRules() {
    std::vector<ListedRule> listed;
    for (const Pass& pass : pipeline()) {
        for (const Rule& rule : pass.rules ? pass.rules() : Rules()) {
            auto known = std::ranges::find(listed, rule.name,
                                           [](const ListedRule& each) { return each.rule.name; });
            if (known == listed.end()) {
                listed.push_back({rule, {pass.name}});
            } else if (known->passes.back() != pass.name) {
                // An early pass may use a remedy for only some obstacles.
                known->rule = rule;
                known->passes.push_back(pass.name);
            }
        }
    }
    return listed;
}

Graph runPasses(std::span<const Pass> passes, Graph graph, const PassContext& context,
                bool verifyEach) {
    for (std::size_t index = 0; index < passes.size(); ++index) {
        const Pass& pass = passes[index];
        if (context.rewriteLimit) {
            context.rewriteLimit->runningPass = pass.name;
        }
        const auto run = [&] { graph = pass.run(std::move(graph), context); };
        if (context.statistics) {
            context.statistics->record(pass.name, run);
        } else {
            run();
        }
        if (verifyEach) {
            verifyAfter(passes.first(index + 1), graph, context);
        }
    }
    verify(graph);
    return graph;
}

} // namespace circlet::passes
