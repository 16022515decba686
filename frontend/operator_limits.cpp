// The limits that `circlet ops` and the manual state. They describe the importers in ops/.
#include "frontend/catalog.h"

#include <algorithm>
#include <array>

namespace circlet::frontend {
namespace {

struct Limits {
    std::string_view op;
    std::string_view text;
    std::string_view domain = "";
};

constexpr std::string_view kConstantAxes = "The axes must be constants.";
constexpr std::string_view kSeeded =
    "Except on litert, needs --seed-input or --allow seeded-random.";
constexpr std::string_view kNoMean = "No reduction 'mean'.";
constexpr std::string_view kPlainAttention = "No do_rotary or past_present_share_buffer.";
constexpr std::string_view kNoStatistics = "No mean or variance among the outputs.";

constexpr auto kLimits = std::to_array<Limits>({
    {"Attention", "The scale is not 0."},
    {"Bernoulli", kSeeded},
    {"BitCast", "Not between integers and f16, bf16 or f64."},
    {"Cast", "Numeric types only."},
    {"CausalConvWithState", "No dilation."},
    {"Constant", "No strings."},
    {"DFT", "The axis must be a constant."},
    {"Dropout", "Not in training mode, unless the ratio is 0."},
    {"Gemm", "On integers, alpha and beta must be whole."},
    {"GridSample", "4 spatial axes at most."},
    {"If", "Both branches give the same ranks, and sequences of the same length."},
    {"Loop", "A carried tensor keeps its rank."},
    {"MeanVarianceNormalization", "No epsilon."},
    {"Multinomial", kSeeded},
    {"Pad", kConstantAxes},
    {"RandomNormal", kSeeded},
    {"RandomNormalLike", kSeeded},
    {"RandomUniform", kSeeded},
    {"RandomUniformLike", kSeeded},
    {"ReduceL1", kConstantAxes},
    {"ReduceL2", kConstantAxes},
    {"ReduceLogSum", kConstantAxes},
    {"ReduceLogSumExp", kConstantAxes},
    {"ReduceMax", kConstantAxes},
    {"ReduceMean", kConstantAxes},
    {"ReduceMin", kConstantAxes},
    {"ReduceProd", kConstantAxes},
    {"ReduceSum", kConstantAxes},
    {"ReduceSumSquare", kConstantAxes},
    {"ScatterElements", kNoMean},
    {"ScatterND", kNoMean},
    {"SequenceAt", "With a run-time position, all elements need one shape."},
    {"Slice", "The axes and steps must be constants."},
    {"SplitToSequence", "The number of parts must be known at conversion."},
    {"Squeeze", kConstantAxes},
    {"Unsqueeze", kConstantAxes},

    {"LabelEncoder", "Numeric keys and values only.", "ai.onnx.ml"},
    {"LinearClassifier", "Integer labels only.", "ai.onnx.ml"},
    {"OneHotEncoder", "Integer categories only. An unknown one gives zeros.", "ai.onnx.ml"},
    {"SVMClassifier", "Integer labels only, 256 at most.", "ai.onnx.ml"},
    {"TreeEnsembleClassifier", "Integer labels only.", "ai.onnx.ml"},
    {"ZipMap",
     "Export without it: options=dict(zipmap=False) in skl2onnx, zipmap=False in onnxmltools.",
     "ai.onnx.ml"},

    {"Attention", kPlainAttention, "com.microsoft"},
    {"GatherBlockQuantized", "The blocks do not lie along the gathered axis.", "com.microsoft"},
    {"GroupQueryAttention", "No quantised or windowed cache.", "com.microsoft"},
    {"MatMulNBits", "Constant weights of 2, 4 or 8 bits. No g_idx.", "com.microsoft"},
    {"MultiHeadAttention", "Queries, keys and values are separate inputs.", "com.microsoft"},
    {"QAttention", kPlainAttention, "com.microsoft"},
    {"RotaryEmbedding", "No is_packed_batching or scale.", "com.microsoft"},
    {"SkipLayerNormalization", kNoStatistics, "com.microsoft"},
    {"SkipSimplifiedLayerNormalization", kNoStatistics, "com.microsoft"},
});

} // namespace

std::string_view limitsOf(std::string_view domain, std::string_view op) {
    const auto* found = std::ranges::find_if(
        kLimits, [&](const Limits& row) { return row.domain == domain && row.op == op; });
    return found != kLimits.end() ? found->text : "";
}

} // namespace circlet::frontend
