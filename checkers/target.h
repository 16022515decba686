#pragma once

#include "checkers/float_defects.h"
#include "checkers/predicate.h"
#include "ir/weight_format.h"

namespace circlet::checkers {

/// How a file announces itself. The tables that circlet writes are the same in both formats.
struct Format {
    std::string_view extension;
    const char* identifier;
    std::uint32_t version;
    bool hasSignature; ///< Whether applications find inputs and outputs through a signature.
};

inline constexpr Format kCircleFormat{".circle", "CIR0", 0, false};
inline constexpr Format kTfLiteFormat{".tflite", "TFL3", 3, true};

/// How long a runtime's kernels take, in additions of one element; see costOf.
struct Costs {
    struct Rate {
        Builtin builtin;
        Predicate condition;
        double factor; ///< For each element or multiply-add.
    };

    double perOperator = 0;
    /// The first that fits a kernel counts. If none does, its factor is 1.
    std::vector<Rate> rates;
};

/// What a runtime can do, as data. No pass asks for a target by name.
struct Target {
    std::string_view name;
    Format format;
    /// A builtin that is not here has no kernel.
    std::map<Builtin, Predicate> kernels;
    /// The plain types that it computes in. Others are computed in one of these.
    std::vector<DType> computeTypes;
    /// The types that it can take and give.
    std::vector<DType> interfaceTypes;
    int maxInterfaceRank = 0;
    /// The least size that an application can give an input's dim.
    std::int64_t leastInputSize = 0;
    /// Whether the file may mark an output's dim as dynamic.
    bool marksDynamicOutputs = true;
    /// Whether an output keeps its values when other operators read it too.
    bool outputsMayBeRead = true;
    /// Whether a tensor with no elements may refer to a buffer of its own.
    bool emptyTensorsMayHaveData = true;
    /// Whether a reshape may live in its operand's memory, which has to be guarded against.
    bool reshapesShareMemory = false;
    /// Whether an If may change how it stores its results between runs, which it does not survive.
    bool branchesMayTurnDynamic = false;
    /// Whether arithmetic keeps the broadcast of an earlier run unless its result is dynamic.
    bool staticResultsKeepBroadcasts = false;
    /// Whether an output reaches the application even if its kernel allocates it during the run.
    bool outputsMayBeAllocatedLate = true;
    /// Whether an older release, which users still get, gives every FULLY_CONNECTED result rank 2.
    bool olderReleaseFlattensDense = false;
    std::uint64_t maxFileBytes = 0;
    /// The formats that it can read weights in, besides f32.
    std::vector<WeightFormat> weightFormats;
    /// Without rates, every op keeps the form that the model gave it.
    Costs costs;
    /// The kernels that mishandle infinity, NaN or large angles.
    std::vector<DefectiveKernels> floatDefects;
    /// What users must know of the limits of its kernels.
    std::vector<std::string_view> notes;

    void support(std::initializer_list<Builtin> builtins, const Predicate& predicate);
    /// Adds a condition, which is judged first, to kernels that it has.
    void narrow(std::initializer_list<Builtin> builtins, const Predicate& predicate);
};

const std::vector<Target>& allTargets();
/// Fails with a usage error that lists the names.
const Target& targetNamed(std::string_view name);

// One for each file in targets/.
Target litertTarget();
Target oneTarget();
Target onertTarget();

} // namespace circlet::checkers
