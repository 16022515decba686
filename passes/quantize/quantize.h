#pragma once

#include "passes/schedule/scheduler.h"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace circlet::passes {

/// Turns each op between Dequantize and Quantize into an integer kernel, if the target has one.
/// What remains of those two becomes the runtime's own conversions, or float arithmetic.
Graph foldQuantization(Graph graph, const PassContext& context);

/// The rules of all its steps.
Rules quantizationRules();

// Its steps, in order.
Rules storedWeightRules();
/// Restates 8-bit tensors as `storage`, which is U8 or I8. Zero points move along, so it is exact.
Rules signednessRules(DType storage);
Rules integerKernelRules();
Rules conversionRules();
Rules quantizationRemedies();

/// Connected float ops that the model has between quantised tensors: their origins, in order.
using FloatIsland = std::vector<OriginPtr>;
std::vector<FloatIsland> findFloatIslands(const Graph& graph);

/// The parameters of a Quantize or Dequantize, if they are two constant numbers.
std::optional<Quantization> perTensorParameters(const Expr& scale, const Expr& zeroPoint);

/// How many ops a search for the source of some integers looks through.
inline constexpr int kMaxDepth = 6;

using Conversion = std::function<std::optional<Expr>(const Expr&)>;
/// Whether each element of the result is an element of an operand, whatever its scale.
bool picksElements(const Op& op);
/// The op that produces `x` again, on another form of its data, if all of that has one.
std::optional<Expr> onConvertedData(const Expr& x, const Conversion& convert);

/// Plain integers under a quantisation. It goes as far back as the target can pick quantised
/// elements, where it often meets and cancels a Reinterpret to plain integers.
Expr asQuantized(const Expr& integers, const Quantization& quantization, Rewriter& r);

} // namespace circlet::passes
