#pragma once

#include "checkers/defect.h"
#include "checkers/float_defects.h"
#include "checkers/predicate.h"
#include "ir/weight_format.h"

namespace circlet::checkers {

struct Profile;

/// How a file announces itself. The tables that circlet writes are the same in both formats.
struct Format {
    std::string_view extension;
    const char* identifier;
    std::uint32_t version;
    bool hasSignature; ///< Whether applications find inputs and outputs through a signature.
    /// Whether a RESHAPE to a scalar leaves its shape to the options. Vela rejects an empty
    /// operand.
    bool omitsEmptyShapes;
};

inline constexpr Format kCircleFormat{".circle", "CIR0", 0, false, false};
inline constexpr Format kTfLiteFormat{".tflite", "TFL3", 3, true, true};

/// How long a runtime's kernels take, in additions of one element; see costOf.
struct Costs {
    struct Rate {
        Builtin builtin;
        double factor; ///< For each element or multiply-add.
        Test where = nullptr;
    };

    double perOperator = 0;
    /// A formula is slow from this many times its operator's own work.
    double slowRatio = 10;
    /// Whether each iteration of a loop copies the tensors that the body takes from outside.
    bool copiesCaptures = false;
    /// The first that fits a kernel counts. If none does, its factor is 1.
    std::vector<Rate> rates;
};

/// The types that an integer layer computes in.
struct QuantizationScheme {
    DType activation;
    DType weight;
    DType bias;
    int sumBits = 32;        ///< A sum of products, with its bias, must fit these.
    bool symmetric = false;  ///< Whether the zero point of every activation is 0.
    bool perChannel = false; ///< Whether weights are best given a scale for each output channel.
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
    std::uint64_t maxFileBytes = 0;
    /// Whether loops of static length become straight code, unless the user keeps them.
    bool unrollsLoops = false;
    /// Whether its tools calibrate the file, which they can do only at static input shapes.
    bool calibrates = false;
    bool opensPackages = false; ///< Whether its runtime loads an nnpackage.
    /// The formats that it can read weights in, besides f32.
    std::vector<WeightFormat> weightFormats;
    /// One for each type of activation that it has integer kernels for, the preferred first.
    std::vector<QuantizationScheme> schemes;
    /// Without rates, every op keeps the form that the model gave it.
    Costs costs;
    /// The faults of its runtime that circlet works around.
    Defects defects;
    /// The kernels that mishandle infinity, NaN or large angles.
    std::vector<DefectiveKernels> floatDefects;
    /// What users must know of the limits of its kernels.
    std::vector<std::string_view> notes;
    /// The limits of an accelerator, which may leave to the host the nodes that break them. Only
    /// placement sets it.
    const Profile* device = nullptr;

    bool has(Defect defect) const { return defects.contains(defect); }
    /// Adds kernels. A second row for a builtin is an internal error.
    void support(const std::vector<Builtin>& builtins, const Predicate& predicate);
    /// Adds the kernels for quantised data to builtins whose rows then judge only other data.
    void supportQuantized(const std::vector<Builtin>& builtins, const Predicate& predicate);
    /// Null if it has none.
    const QuantizationScheme* schemeFor(DType activation) const;
    /// Adds a condition to kernels that it has. It is judged after their earlier ones.
    void require(const std::vector<Builtin>& builtins, const Predicate& predicate);
    /// Those that it has a row for.
    std::vector<Builtin> builtins() const;
};

const std::vector<Target>& allTargets();
/// Fails with a usage error that lists the names.
const Target& targetNamed(std::string_view name);
/// The same target as if its runtime were free of these defects.
Target withoutDefects(const Target& target, const Defects& ignored);
/// The same target, less the float defects and the integer functions that the device lacks.
Target withKernelsOf(const Profile& device, Target target);

} // namespace circlet::checkers
