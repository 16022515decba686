// luci infers each shape anew on import, and for many operators makes 1 or 0 of a dynamic dim. It
// says nothing of that, and then optimises and exports the graph with the wrong shapes.
#include "checkers/targets/one/one.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/movement.h"
#include "ir/symbolic/polynomial.h"
#include "ir/symbolic/symbol.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace circlet::checkers {
namespace {

using enum Builtin;

/// A shape that is computed at run time makes every dim dynamic, and later operators then fail on
/// those that they need to know.
bool reshapeKeepsDims(const Candidate& candidate) {
    return candidate.kernel.dynamicSizes().empty() ||
           std::ranges::none_of(candidate.node.types.front().shape, &Dim::isStatic);
}

/// SLICE takes its result's shape from its operand, where -1 becomes 0.
bool sliceKeepsDims(const Candidate& candidate) {
    return candidate.node.types.front().isStatic();
}

/// The optimiser may take a STRIDED_SLICE along a dynamic axis for idle, and remove it.
bool stridedSliceKeepsDims(const Candidate& candidate) {
    const SliceOp& op = *candidate.node.op.as<SliceOp>();
    const circlet::Shape& shape = candidate.dataType().shape;
    return std::ranges::all_of(std::views::iota(0, candidate.dataType().rank()), [&](int axis) {
        return shape[axis].isStatic() || op.keeps(axis, shape);
    });
}

/// The builtins that keep dynamic dims, and where. Any other loses them.
std::map<Builtin, Test> keepers() {
    std::map<Builtin, Test> tests{
        {Reshape, reshapeKeepsDims},
        {Slice, sliceKeepsDims},
        {StridedSlice, stridedSliceKeepsDims},
    };
    for (const Builtin builtin : {Abs,
                                  Add,
                                  ArgMax,
                                  ArgMin,
                                  BatchMatMul,
                                  Cast,
                                  Ceil,
                                  Concatenation,
                                  Cos,
                                  CumSum,
                                  Dequantize,
                                  Div,
                                  Elu,
                                  Exp,
                                  Floor,
                                  FullyConnected,
                                  Gather,
                                  Gelu,
                                  HardSwish,
                                  InstanceNorm,
                                  LeakyRelu,
                                  Log,
                                  LogicalAnd,
                                  LogicalNot,
                                  LogicalOr,
                                  Logistic,
                                  LogSoftmax,
                                  Mean,
                                  Mul,
                                  Neg,
                                  Pad,
                                  Quantize,
                                  Range,
                                  ReduceAny,
                                  ReduceMax,
                                  ReduceMin,
                                  ReduceProd,
                                  Relu,
                                  Relu6,
                                  ReluN1To1,
                                  ResizeBilinear,
                                  ResizeNearestNeighbor,
                                  RmsNorm,
                                  Round,
                                  Rsqrt,
                                  Builtin::Shape,
                                  Sin,
                                  Softmax,
                                  Sqrt,
                                  Sum,
                                  Tanh,
                                  TopKV2,
                                  Transpose}) {
        tests.emplace(builtin, [](const Candidate&) { return true; });
    }
    return tests;
}

/// What the model calls the dims that the node's shapes depend on. The name is empty for a size
/// that depends on values.
std::set<std::string> dynamicDimsOf(const Candidate& candidate) {
    // A sliding window keeps its batch, which so needs no fixing.
    const bool slides = candidate.node.op.is<ConvOp>() || candidate.node.op.is<PoolOp>();
    Symbols symbols;
    for (const Type* type : candidate.tensorTypes()) {
        for (const Dim& size : type->shape | std::views::drop(slides ? 1 : 0)) {
            size.collectSymbols(symbols);
        }
    }
    std::set<std::string> names;
    for (const Dim& symbol : std::views::values(symbols)) {
        names.insert(asAtom(symbol)->declaredName);
    }
    return names;
}

Rejection lost(std::string detail) {
    return {Obstacle::LostDynamicDim, std::move(detail), Reason::LostDynamicDim};
}

Predicate keepsDynamicDims(Test keeps) {
    return Predicate([keeps = std::move(keeps)](const Candidate& candidate) -> Predicate::Verdict {
        const std::set<std::string> names = dynamicDimsOf(candidate);
        if (names.contains("")) {
            return lost("loses a size that depends on values");
        }
        if (names.empty() || (keeps && keeps(candidate))) {
            return std::nullopt;
        }
        return lost(fmt::format("loses the dynamic dim{} '{}'", names.size() > 1 ? "s" : "",
                                fmt::join(names, "', '")));
    });
}

} // namespace

void addDynamicDimLimits(Target& target) {
    std::map<Builtin, Test> tests = keepers();
    for (const Builtin builtin : target.builtins()) {
        target.require({builtin}, keepsDynamicDims(tests[builtin]));
    }
}

} // namespace circlet::checkers
