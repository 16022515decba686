#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace circlet {

enum class Severity : std::uint8_t {
    Warning, ///< The model converts.
    Refusal, ///< A valid model that the target cannot run.
    Invalid, ///< A bad file or bad usage.
};

/// Why something was rejected or warned about. Each reason has a stable code in reason.cpp.
/// A loss that `--allow` accepts has one code for two reasons: the refusal and the warning.
enum class Reason : std::uint8_t {
    BadUsage,
    UnreadableFile,
    UnwritableOutput,
    MalformedModel,
    BadExternalData,
    InvalidNode,
    BadProfile,
    BadManifest,
    BadFunctions,
    BadCalibration,

    UnknownOperator,
    UnsupportedOpset,
    UnsupportedAttribute,
    UnsupportedInput,
    UnsupportedOutput,
    UnsupportedType,
    NeedsConstant,
    UnknownRank,
    UndeclaredResult,
    NoFixedCache,
    LimitExceeded,

    NoKernel,
    KernelType,
    RankTooHigh,
    DynamicShape,
    EmptyTensor,
    AxisNotLast,
    SpatialRank,
    ExplicitPadding,
    GroupedConvolution,
    Dilation,
    MissingBias,
    ConstantOperand,
    RuntimeBounds,
    QuantizationScheme,
    BranchShapes,
    ZeroIterations,
    FileTooLarge,
    WeightRange,
    KernelLimit,
    FloatOperator,
    NeedsNarrowing,
    NeedsFixedDraws,
    InternalError,

    InterfaceType,
    NarrowedType,
    EmptyInput,
    FloatIsland,
    SeededRandom,
    CompressedWeights,
    LostDynamicDim,
    NoCalibration,
    LeftToHost,
    JoinedRanges,
    SlowOperator,
    SlowWeights,
    NeedsPackage,
    DisabledWorkaround,
};

struct ReasonInfo {
    Reason reason;
    Severity severity;
    std::string_view code;
    std::string_view hint; ///< What the user can do.
};

std::span<const ReasonInfo> allReasons();
const ReasonInfo& describe(Reason reason);

/// The warnings which say that values or their types change. `--allow` accepts them one by one,
/// and `--strict` refuses the others.
std::span<const Reason> allLosses();

} // namespace circlet
