#include "passes/weights/compress.h"

#include "ir/ops/ops.h"
#include "passes/weights/encoder.h"
#include "passes/weights/scaled_results.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace circlet::passes {
namespace {

/// Below these sizes the scales and the further operators cost what compression saves.
constexpr std::int64_t kLeastElements = 1024;
constexpr std::int64_t kLeastRowLength = 8;

/// Weights that the file would dequantise on every run, as a constant.
std::optional<Expr> dequantized(const Expr& x) {
    Builder& b = x.builder();
    if (x.constant()) {
        return x;
    }
    if (const auto* stored = x.producer<ConstOp>()) {
        const Quantization& quantization = stored->quantization;
        if (quantization.isPerChannel()) {
            return std::nullopt;
        }
        const Expr values = cast(b.constant(stored->value), DType::F32);
        return (values - quantization.zeroPoints.front()) * double{quantization.scales.front()};
    }
    if (const auto* widened = x.producer<CastOp>()) {
        return x.dtype() == DType::F32 && x.operand(widened->input).producer<ConstOp>()
                   ? dequantized(x.operand(widened->input))
                   : std::nullopt;
    }
    // Dequantising puts the weights on the left, and parameters on the right.
    const auto* op = x.producer<BinaryOp>();
    const auto parameter = op ? dequantized(x.operand(op->rhs)) : std::nullopt;
    const auto weights = parameter ? dequantized(x.operand(op->lhs)) : std::nullopt;
    return weights ? std::optional(b.add(BinaryOp{op->kind, *weights, *parameter, op->activation}))
                   : std::nullopt;
}

/// Rewrites one node.
class Compressor {
public:
    Compressor(Rewriter& r, WeightFormat format, WeightLog log)
        : r_(r), format_(format), log_(std::move(log)) {}

    Outcome compress(const Op& op) {
        if (const auto* lookup = op.as<GatherOp>()) {
            const auto table = lookup->axis == 0 ? encoderOf(lookup->input) : std::nullopt;
            const bool isEmbedding = table && r_[lookup->input].rank() == 2;
            return isEmbedding ? Outcome(lookUp(*table, r_[lookup->indices])) : std::nullopt;
        }
        if (const auto* dense = op.as<DenseOp>()) {
            if (const auto weight = encoderOf(withoutOwnBlocks(r_[dense->weight]))) {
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
        if (!weight || weight->dtype() != DType::F32 || weight->shape().size() < 2 ||
            weight->size() < std::max(kLeastElements, weight->shape().front() * kLeastRowLength)) {
            return std::nullopt;
        }
        return Encoder{*weight, r_.root().origin->node, log_};
    }

    /// A matrix whose rows are not whole blocks falls back to Int8.
    bool takesBlocks(const Dim& rowLength) const {
        return (format_ == WeightFormat::BlocksQ8 || format_ == WeightFormat::BlocksQ4) &&
               floorMod(rowLength, kBlockLength) == 0;
    }
    bool takesBlocks(const Encoder& matrix) const {
        return takesBlocks(matrix.weight.shape().back());
    }

    /// A model's own block-quantised weights have no kernel. This gives them back as floats, so
    /// that they can be compressed into a format that has one.
    Expr withoutOwnBlocks(const Expr& matrix) const {
        const auto* joined = matrix.producer<ReshapeOp>();
        const auto blocks = joined && takesBlocks(matrix.dim(1))
                                ? dequantized(matrix.operand(joined->input))
                                : std::nullopt;
        return blocks ? reshape(*blocks, matrix.shape()) : matrix;
    }

    Expr encoded(const Encoder& source) {
        const Constant bytes =
            format_ == WeightFormat::F16 ? source.halves() : source.blocks(format_);
        return r_.add(PackedWeightOp{bytes, format_, source.weight.shape()});
    }

    /// Integers that Cast widens to their own values.
    Expr unscaled(Constant integers, std::int64_t zeroPoint) {
        return r_.add(ConstOp{std::move(integers), {.scales = {1}, .zeroPoints = {zeroPoint}}});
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
        return isSigned ? unscaled(source.quantizedValues(DType::I8), 0)
                        : unscaled(source.quantizedValues(DType::U8), -INT8_MIN);
    }

    bool widensWithRowScales() { return r_.accepts(cast(probeTensor(2), DType::F32)); }

    /// The weight as f32 again, for a kernel that takes nothing else.
    Expr widened(const Encoder& source) {
        if (format_ == WeightFormat::F16) {
            return cast(encoded(source), DType::F32);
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
        if (!takesBlocks(weight)) {
            op.weight = widened(weight);
            return r_.add(op);
        }
        log_.noteRoundedInputs();
        // The block kernels take no bias.
        const Expr product = r_.add(DenseOp{.input = op.input, .weight = encoded(weight)});
        return withBiasAndActivation(product, op.bias, op.activation);
    }

    /// Only the rows that are found are widened.
    Expr lookUp(const Encoder& table, const Expr& given) {
        const Expr indices = reshape(cast(given, DType::I32), {given.type().elementCount()});
        return reshape(rowsOf(table, indices), r_.type().shape);
    }

    Expr rowsOf(const Encoder& table, const Expr& indices) {
        if (format_ != WeightFormat::F16 && !takesBlocks(table)) {
            const Expr rows = cast(gather(quantizedValues(table), indices, 0), DType::F32);
            return rows * unsqueeze(gather(r_.constant(table.rowScales()), indices, 0), 1);
        }
        const Expr rows = gather(encoded(table), indices, 0);
        if (format_ == WeightFormat::BlocksQ8 && !r_.accepts(rows)) {
            return decodeQ8(gather(unscaled(table.blocks(format_), 0), indices, 0));
        }
        return cast(rows, DType::F32);
    }

    /// From the bytes of Q8_0 rows to [rows, blocks, 32]. A positive f16 is linear in its low byte,
    /// with an offset and a slope that its high byte selects.
    Expr decodeQ8(const Expr& rows) {
        constexpr std::int64_t kFiniteHighBytes = 0x7c;
        constexpr std::int64_t kBlockBytes = kBlockScaleBytes + kBlockLength;
        const auto halvesWithLowByte = [&](std::byte low) {
            std::vector<std::byte> bytes;
            for (std::int64_t high = 0; high < kFiniteHighBytes; ++high) {
                bytes.insert(bytes.end(), {low, static_cast<std::byte>(high)});
            }
            return cast(r_.constant(Constant::fromBytes(DType::F16, {kFiniteHighBytes}, bytes)),
                        DType::F32);
        };
        const Expr offsets = halvesWithLowByte(std::byte{0});
        const Expr slopes = halvesWithLowByte(std::byte{1}) - offsets;

        const Expr blocks = reshape(cast(rows, DType::F32),
                                    {rows.dim(0), floorDiv(rows.dim(1), kBlockBytes), kBlockBytes});
        const Expr high = cast(slice(blocks, 2, 1, 1), DType::I32);
        const Expr slope = gather(slopes, high, 0);
        const Expr rise = slope * slice(blocks, 2, 0, 1);
        const Expr scales = rise + gather(offsets, high, 0);
        const Expr bytes = slice(blocks, 2, kBlockScaleBytes, kBlockLength);
        return (bytes - floor(bytes * (1.0 / 128)) * 256) * scales;
    }

    Rewriter& r_;
    WeightFormat format_;
    WeightLog log_;
};

/// The bytes of a node that may be a compressed weight, or null.
const Constant* compressedBytes(const Op& op) {
    if (const auto* encoded = op.as<PackedWeightOp>()) {
        return &encoded->bytes;
    }
    const auto* stored = op.as<ConstOp>();
    return stored && stored->quantization ? &stored->value : nullptr;
}

Rule compressionRule(WeightFormat format, const WeightLog& log) {
    const auto compress = [format, log](const Op& op, Rewriter& r) -> Outcome {
        const OriginPtr& origin = r.root().origin;
        if (!origin || !origin->learned) {
            return std::nullopt;
        }
        return Compressor(r, format, log).compress(op);
    };
    return {"compress-weights", Rounds, compress, RuleKind::Required};
}

} // namespace

Rules compressionRules() {
    return concatenated(Rules{compressionRule(WeightFormat::Int8, {})}, resultScalingRules());
}

Graph compressWeights(Graph graph, const PassContext& context) {
    if (context.options.weights == WeightFormat::F32) {
        return graph;
    }
    const WeightLog log = context.weightLog ? *context.weightLog : WeightLog();
    graph = applyRules(std::move(graph), {compressionRule(context.options.weights, log)}, context);
    return applyRules(std::move(graph), resultScalingRules(), context);
}

void encodeUntilRounded(const Graph& graph, const WeightLog& log) {
    constexpr std::int64_t kPiece = std::int64_t{1} << 20;
    std::vector<std::byte> piece;
    forEachGraph(graph, [&](const Graph& part) {
        for (const Node& node : part.nodes) {
            const Constant* bytes = compressedBytes(node.op);
            const std::int64_t size = bytes ? bytes->size() : 0;
            for (std::int64_t first = 0; first < size && log.largestError() == 0; first += kPiece) {
                const std::int64_t count = std::min(kPiece, size - first);
                piece.resize(count * byteWidth(bytes->dtype()));
                bytes->read(first, count, piece.data());
            }
        }
    });
}

} // namespace circlet::passes
