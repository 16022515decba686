#include "passes/weights/compress.h"

#include "ir/ops/ops.h"
#include "passes/weights/encoder.h"
#include "passes/weights/mapped_rows.h"
#include "passes/weights/packed_layers.h"
#include "passes/weights/scaled_results.h"
#include "passes/weights/sensitive.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace circlet::passes {
namespace {

/// What holds for all nodes of a graph.
struct Compression {
    /// With F32, the weights that f16 does not change are stored so.
    WeightFormat format = WeightFormat::F32;
    SensitiveWeights sensitive;
    WeightLog log;
    /// A profile has judged each layer as one on floats, and cannot see integers with scales apart.
    bool hasDevice = false;
};

/// Rewrites one node.
class Compressor {
public:
    Compressor(Rewriter& r, const Compression& chosen)
        : r_(r), chosen_(chosen), isLossless_(chosen.format == WeightFormat::F32),
          format_(isLossless_ ? WeightFormat::F16 : chosen.format) {}

    Outcome compress(const Op& op) {
        if (const auto* lookup = op.as<GatherOp>()) {
            const bool isEmbedding = lookup->axis == 0 && r_[lookup->input].rank() == 2;
            const auto table = isEmbedding ? encoderOf(lookup->input) : std::nullopt;
            if (!table) {
                return std::nullopt;
            }
            return reshape(rowsOf(*table, asIndexVector(r_[lookup->indices])), r_.type().shape);
        }
        if (const auto* dense = op.as<DenseOp>()) {
            if (const auto weight = encoderOf(dense->weight)) {
                return multiply(*dense, *weight);
            }
        }
        if (!op.is<DenseOp>() && !op.is<ConvOp>() && !op.is<ConvTransposeOp>() &&
            !op.is<MatMulOp>()) {
            return std::nullopt;
        }
        // A depthwise filter is small and sensitive, and its rows are not its channels.
        if (const auto* conv = op.as<ConvOp>(); conv && conv->depthwise) {
            return std::nullopt;
        }
        const Op layer = op.withOperands([&](Value operand) -> Value {
            const auto weight = encoderOf(operand);
            return weight ? widened(*weight) : operand;
        });
        return layer.operands() != op.operands() ? Outcome(r_.add(layer)) : std::nullopt;
    }

private:
    std::optional<Encoder> encoderOf(Value operand) {
        const Constant* weight = r_[operand].constant();
        if (!weight || weight->dtype() != DType::F32 || !isWorthPacking(weight->shape()) ||
            (isLossless_ && !holdsOnlyHalves(*weight))) {
            return std::nullopt;
        }
        return Encoder{*weight, r_.root().origin->node, chosen_.log};
    }

    /// What `use` makes of a matrix in its format or, if that has no kernel for it, in Int8.
    template <class Use>
    std::optional<Expr> withPacked(const Encoder& matrix, const Use& use) {
        const WeightFormat format =
            chosen_.sensitive.formatFor(matrix.weight, format_, r_.target());
        const auto attempt = [&](WeightFormat each) {
            const bool hasScalesApart = each == WeightFormat::Int8 || each == WeightFormat::Int4;
            return matrix.fits(each) && !(hasScalesApart && chosen_.hasDevice)
                       ? use(matrix.packed(each))
                       : std::nullopt;
        };
        const auto result = attempt(format);
        return result || format == WeightFormat::Int8 ? result : attempt(WeightFormat::Int8);
    }

    /// A small quantised tensor that nothing folds, to ask the target about.
    Expr probeTensor(std::size_t scales) {
        const Quantization quantization{std::vector<float>(scales, 1), Ints(scales, 0)};
        const Constant zeros = Constant::fromIntegers(DType::I8, {2}, Ints(2));
        return r_.add(CopyOp{r_.add(ConstOp{zeros, quantization})});
    }

    /// One type serves lookups and layers, so that a tied weight is stored once.
    Expr quantizedValues(const Encoder& source) {
        const bool isSigned = r_.accepts(gather(probeTensor(1), r_.integers(DType::I32, {1}), 0));
        return isSigned ? unscaled(source.quantizedValues(DType::I8), 0, r_)
                        : unscaled(source.quantizedValues(DType::U8), -INT8_MIN, r_);
    }

    bool widensWithRowScales() { return r_.accepts(cast(probeTensor(2), DType::F32)); }

    /// The weight as f32 again, for a kernel that takes nothing else.
    Expr widened(const Encoder& source) {
        if (format_ == WeightFormat::F16) {
            return cast(r_.add(source.packed(format_)), DType::F32);
        }
        if (!widensWithRowScales()) {
            const Expr whole = cast(quantizedValues(source), DType::F32);
            return whole * alongAxis(r_.constant(source.rowScales()), 0, whole.rank());
        }
        const std::vector<double> scales = source.rowScales().reals();
        const Quantization perRow{{scales.begin(), scales.end()}, Ints(scales.size(), 0)};
        return cast(r_.add(ConstOp{source.quantizedValues(DType::I8), perRow}), DType::F32);
    }

    Expr multiply(DenseOp op, const Encoder& weight) {
        const auto byKernel = [&](const PackedWeightOp& packed) {
            return multiplyPacked(op, packed, r_);
        };
        if (const auto product =
                format_ == WeightFormat::F16 ? std::nullopt : withPacked(weight, byKernel)) {
            chosen_.log.noteRoundedInputs();
            return *product;
        }
        op.weight = widened(weight);
        return r_.add(op);
    }

    /// Only the rows that are found are widened.
    Expr rowsOf(const Encoder& table, const Expr& indices) {
        const auto byKernel = [&](const PackedWeightOp& packed) {
            return lookUpPacked(packed, indices, r_);
        };
        if (const auto rows = withPacked(table, byKernel)) {
            return *rows;
        }
        const Expr rows = cast(gather(quantizedValues(table), indices, 0), DType::F32);
        return rows * unsqueeze(gather(r_.constant(table.rowScales()), indices, 0), 1);
    }

    Rewriter& r_;
    const Compression& chosen_;
    bool isLossless_;
    WeightFormat format_;
};

/// The bytes of a node that may be a compressed weight, or null.
const Constant* compressedBytes(const Op& op) {
    if (const auto* encoded = op.as<PackedWeightOp>()) {
        return &encoded->bytes;
    }
    const auto* stored = op.as<ConstOp>();
    return stored && stored->quantization ? &stored->value : nullptr;
}

Rule compressionRule(const Compression& chosen) {
    const auto compress = [chosen](const Op& op, Rewriter& r) -> Outcome {
        const OriginPtr& origin = r.root().origin;
        if (!origin || !origin->learned) {
            return std::nullopt;
        }
        return Compressor(r, chosen).compress(op);
    };
    return {"compress-weights", Rounds, compress, RuleKind::Required};
}

/// Undoes the widening of an f16 model's weights, unless something has been folded into them.
Outcome keepHalves(const Op& op, Rewriter& r) {
    const OriginPtr& origin = r.root().origin;
    if (!origin || !origin->learned || !origin->inHalves) {
        return std::nullopt;
    }
    return Compressor(r, {}).compress(op);
}

Rules halfRules() {
    return {{"keep-half-weights", Exact, keepHalves, RuleKind::Default}};
}

} // namespace

Rules compressionRules() {
    return concatenated(concatenated({compressionRule({WeightFormat::Int8})}, halfRules()),
                        resultScalingRules());
}

Graph compressWeights(Graph graph, const PassContext& context) {
    if (context.options.weights == WeightFormat::F32) {
        // A device has been judged by the operators that it gets, and may lack the widening.
        const bool readsHalves =
            !context.placement &&
            std::ranges::count(context.target.weightFormats, WeightFormat::F16) > 0;
        const bool hasHalves = std::ranges::any_of(
            graph.nodes, [](const Node& node) { return node.origin && node.origin->inHalves; });
        return readsHalves && hasHalves ? applyRules(std::move(graph), halfRules(), context)
                                        : std::move(graph);
    }
    const WeightLog log = context.weightLog ? *context.weightLog : WeightLog();
    const Rule compression = compressionRule(
        {context.options.weights, SensitiveWeights(graph), log, context.placement != nullptr});
    graph = applyRules(std::move(graph), {compression}, context);
    return applyRules(std::move(graph), resultScalingRules(), context);
}

void encodeUntilRounded(const Graph& graph, const WeightLog& log) {
    const auto isRounded = [&](auto... /*piece*/) { return log.largestError() > 0; };
    forEachGraph(graph, [&](const Graph& part) {
        for (const Node& node : part.nodes) {
            if (const Constant* bytes = compressedBytes(node.op); bytes && !isRounded()) {
                findPiece(*bytes, isRounded);
            }
        }
    });
}

} // namespace circlet::passes
