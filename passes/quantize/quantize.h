#pragma once

#include "passes/quantize/quantized_type.h"
#include "passes/schedule/scheduler.h"

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace circlet::passes {

/// Turns each op between Dequantize and Quantize into an integer kernel, if the target has one.
/// What remains of those two becomes the runtime's own conversions, or float arithmetic.
Graph foldQuantization(Graph graph, const PassContext& context);

/// With `--full-integer`, refuses what the passes after foldQuantization have left in floats.
Graph checkFullInteger(Graph graph, const PassContext& context);

/// The rules of all its phases.
Rules quantizationRules();

// Its phases, in order. `bytes` is the 8-bit type that kernels compute in, U8 or I8.
Rules storedWeightRules();
/// Restates 8-bit tensors as `bytes`, and 16-bit ones as signed. Zero points move along, so it is
/// exact.
Rules signednessRules(DType bytes);
/// Gives an input the quantised type that the model reads it in. An integer input keeps its dtype.
/// With `fullInteger`, float inputs and outputs become quantised too.
Graph quantizeInterface(Graph graph, const PassContext& context);
Rules integerKernelRules(DType bytes);
Rules conversionRules();
/// Gives each integer output the quantised type that it was computed in.
Graph labelIntegerOutputs(Graph graph, const PassContext& context);
Rules reinterpretRules();
Rules quantizationRemedies();

/// Connected float ops that the model has between quantised tensors: their origins, in order.
using FloatIsland = std::vector<OriginPtr>;
std::vector<FloatIsland> findFloatIslands(const Graph& graph);

/// Why the ops that lead to a Quantize have no integer kernel, by their origins.
using FloatReasons = std::map<OriginPtr, std::string>;
FloatReasons findFloatReasons(const Graph& graph, DType bytes, const checkers::Target& target);

/// Warns of each island or, with `--full-integer`, refuses each op on floats.
void reportFloatOps(const Graph& graph, const FloatReasons& reasons, const PassContext& context);

/// How many ops a search for the source of some integers looks through.
inline constexpr int kMaxDepth = 6;

using Conversion = std::function<std::optional<Expr>(const Expr&)>;
/// Whether each element of the result is an element of an operand, whatever its scale.
bool picksElements(const Op& op);
/// The operands that hold what the op computes on, and not, say, indices.
Values dataOperandsOf(const Op& op);
/// The op that produces `x`, on another form of its data, if all of that has one. Its result has
/// the quantisation of its first operand.
std::optional<Op> withConvertedData(const Expr& x, const Conversion& convert);

/// Plain integers under a quantisation. It goes as far back as the target can pick quantised
/// elements, where it often meets and cancels a Reinterpret to plain integers.
Expr asQuantized(const Expr& integers, const Quantization& quantization, Rewriter& r);

} // namespace circlet::passes
