#include "ir/support/reason.h"

#include <algorithm>
#include <array>

namespace circlet {
namespace {

using enum Reason;
using enum Severity;

// No hint of a refusal names a flag that may not help: the library tries those on the model first.
constexpr std::string_view kFixSizes = "Give this part static sizes in the source model.";
constexpr std::string_view kReplaceOp = "Replace the operator in the source model.";

// Scripts match on the codes: a released code never changes.
constexpr auto kReasons = std::to_array<ReasonInfo>({
    {BadUsage, Invalid, "bad-usage", "Run the command with --help to see its options."},
    {UnreadableFile, Invalid, "unreadable-file",
     "Check the path and the file's permissions, and that nothing is writing to it."},
    {UnwritableOutput, Invalid, "unwritable-output",
     "Choose another path with -o, in a folder that exists, is writable and has room."},
    {MalformedModel, Invalid, "malformed-model", "Export or download the model again."},
    {BadExternalData, Invalid, "bad-external-data",
     "Keep the complete data files in the model's folder, under the names it uses."},
    {InvalidNode, Invalid, "invalid-node",
     "Check any sizes given with --dim or --shape; otherwise export the model again."},
    {BadProfile, Invalid, "bad-profile",
     "Mend that line of the profile. 'circlet profile npu' prints an example."},
    {BadManifest, Invalid, "bad-manifest",
     "Mend that line; 'circlet batch --help' shows a manifest."},
    {BadFunctions, Invalid, "bad-functions",
     "Mend the file; 'circlet explain bad-functions' shows an example."},
    {BadCalibration, Invalid, "bad-calibration",
     "Give the model and the options that it was made with, or run 'circlet quantize' again."},

    {UnknownOperator, Refusal, "unknown-operator", kReplaceOp},
    {UnsupportedOpset, Refusal, "unsupported-opset", "Export the model with an older opset."},
    {UnsupportedAttribute, Refusal, "unsupported-attribute",
     "Change that setting of the operator in the source model."},
    {UnsupportedInput, Refusal, "unsupported-input", "Export the operator without that input."},
    {UnsupportedOutput, Refusal, "unsupported-output",
     "Export the model for inference, without using that output."},
    {UnsupportedType, Refusal, "unsupported-type",
     "Export the model with numeric tensors only, such as float32 and int64."},
    {NeedsConstant, Refusal, "needs-constant",
     "Store that operand in the model as an initializer."},
    {UnknownRank, Refusal, "unknown-rank",
     "Export the model with a known, fixed rank for each tensor."},
    {UndeclaredResult, Refusal, "undeclared-result",
     "Add the result's element type and shape to the model's value_info."},
    {NoFixedCache, Refusal, "no-fixed-cache",
     "Export the decoder with a cache that grows with each step, or convert with no fixed cache."},
    {LimitExceeded, Refusal, "limit-exceeded", "Make the model smaller, or split it."},

    {NoKernel, Refusal, "no-kernel", kReplaceOp},
    {KernelType, Refusal, "kernel-type",
     "Compute this part in float32 or int32 in the source model."},
    {RankTooHigh, Refusal, "rank-too-high", "Merge axes with a reshape in the source model."},
    {DynamicShape, Refusal, "dynamic-shape", kFixSizes},
    {EmptyTensor, Refusal, "empty-tensor", "Use sizes that leave no tensor empty."},
    {AxisNotLast, Refusal, "axis-not-last", "Move the axis to the end in the source model."},
    {SpatialRank, Refusal, "spatial-rank", "Use one or two spatial axes."},
    {ExplicitPadding, Refusal, "explicit-padding", "Pad with a separate operator."},
    {GroupedConvolution, Refusal, "grouped-convolution", "Use one group, or one for each channel."},
    {Dilation, Refusal, "dilation", "Use a dilation of 1."},
    {MissingBias, Refusal, "missing-bias", "Give the operator a bias."},
    {ConstantOperand, Refusal, "constant-operand", "Swap the operands in the source model."},
    {RuntimeBounds, Refusal, "runtime-bounds", kFixSizes},
    {QuantizationScheme, Refusal, "quantization-scheme",
     "Quantise to uint8 with one scale for each tensor, or convert the float model."},
    {BranchShapes, Refusal, "branch-shapes", "Give both branches results of the same shape."},
    {ZeroIterations, Refusal, "zero-iterations", "Make the loop run at least once."},
    {FileTooLarge, Refusal, "file-too-large",
     "Compress the weights with --weights, or split the model into parts under 2 GiB."},
    {WeightRange, Refusal, "weight-range", "Convert without --weights."},
    {KernelLimit, Refusal, "kernel-limit", "Split the operator in the source model."},
    {FloatOperator, Refusal, "float-operator",
     "Leave out --full-integer, or replace the operator in the source model. A model that is all "
     "in floats needs 'circlet quantize'."},
    {NeedsNarrowing, Refusal, "narrowed-type",
     "Compute this part in float32 or int32 in the source model."},
    {NeedsFixedDraws, Refusal, "seeded-random",
     "Make the random numbers an input of the source model."},
    {InternalError, Refusal, "internal-error",
     "This is a fault in circlet. Please report it, with the model if you can."},

    {InterfaceType, Warning, "interface-type", "Pass and read these tensors in the new type."},
    {NarrowedType, Warning, "narrowed-type",
     "Check that the narrower type holds your values well enough."},
    {LeftToHost, Warning, "left-to-host",
     "'circlet check' with the same --profile shows the segments and what to change."},
    {EmptyInput, Warning, "empty-input",
     "Do not feed an input that is left out, nor any empty tensor."},
    {SeededRandom, Warning, "seeded-random",
     "To get other draws on each run, convert with --seed-input NAME."},
    {CompressedWeights, Warning, "compressed-weights",
     "Check the results with 'circlet verify', or convert without --weights."},
    {LostDynamicDim, Warning, "dynamic-shape",
     "Give the file static shapes before any tool optimises it, or fix the dims with --dim."},
    {NoCalibration, Warning, "no-calibration",
     "ONE compiles the file, but cannot quantise it. Quantise the ONNX model, or cut this part "
     "off with --inputs or --outputs."},
    {FloatIsland, Warning, "float-island",
     "The values are right, but slower to compute. On litert, static int8 with symmetric weights "
     "gets the most integer kernels; on onert, uint8 with one scale for each tensor."},
    {JoinedRanges, Warning, "joined-ranges",
     "Make the node's inputs the outputs with --outputs, so that each has a scale of its own, or "
     "leave out --full-integer."},
    {SlowOperator, Warning, "slow-operator",
     "The values are right. If the time matters, try another --target, or cut the node off with "
     "--inputs or --outputs and compute it in the application."},
    {SlowWeights, Warning, "slow-weights",
     "The values are right, but slow to compute. Convert with --weights, or quantise the matrix in "
     "blocks of 32 along its rows."},
    {NeedsPackage, Warning, "needs-package", "Convert with --package, and load that directory."},
    {DisabledWorkaround, Warning, "disabled-workaround",
     "Use this file only to test the runtime. To get a right one, convert without that --disable."},
});

constexpr std::array kLosses{InterfaceType, NarrowedType, SeededRandom, CompressedWeights,
                             LostDynamicDim};

} // namespace

std::span<const ReasonInfo> allReasons() {
    return kReasons;
}

std::span<const Reason> allLosses() {
    return kLosses;
}

const ReasonInfo& describe(Reason reason) {
    return *std::ranges::find(kReasons, reason, &ReasonInfo::reason);
}

} // namespace circlet
