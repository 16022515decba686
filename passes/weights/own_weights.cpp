#include "passes/weights/own_weights.h"

#include "ir/analysis/value_range.h"
#include "ir/ops/ops.h"
#include "passes/weights/blocks.h"
#include "passes/weights/encoder.h"
#include "passes/weights/packed_layers.h"
#include "passes/weights/quantized_layers.h"
#include "passes/weights/scaled_results.h"
#include "passes/weights/sensitive.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace circlet::passes {
namespace {

/// A matrix up to this size takes little time in any form.
constexpr std::int64_t kFewElements = 1 << 15;

/// Whether the value comes from a Dequantize, through ops that only move it.
bool isDequantized(Value value, const GraphView& graph) {
    const Op& op = graph.node(value.node).op;
    return op.is<DequantizeOp>() ||
           (op.traits().movedOperands == 1 && isDequantized(op.operands().front(), graph));
}

class Packer {
public:
    /// `chosen` is the user's format, if the target has a kernel for it.
    Packer(std::optional<WeightFormat> chosen, WeightLog log)
        : chosen_(chosen), log_(std::move(log)) {}

    Outcome packProduct(const Op& op, Rewriter& r) const {
        if (const auto* scaling = op.as<BinaryOp>()) {
            const auto product = asDynamicProduct(*scaling, r);
            return product && mayRoundAnew(product->weight)
                       ? multiply(product->input, product->weight, r)
                       : std::nullopt;
        }
        const auto* dense = op.as<DenseOp>();
        const auto weight = dense ? asIntegerMatrix(r[dense->weight]) : std::nullopt;
        if (!weight) {
            return std::nullopt;
        }
        const auto unrounded = beforeDynamicRounding(r[dense->input]);
        if (unrounded && !mayRoundAnew(*weight)) {
            return std::nullopt;
        }
        const bool isAsked = unrounded || dense->mayRoundInput;
        // A layer on statically quantised data has kernels of its own.
        if (!isAsked && (!chosen_ || isDequantized(dense->input, r.graph()))) {
            return std::nullopt;
        }
        const auto product = multiply(unrounded.value_or(r[dense->input]), *weight, r);
        if (!product) {
            return std::nullopt;
        }
        if (!isAsked) {
            log_.noteRoundedInputs();
        }
        return withBiasAndActivation(*product, dense->bias, dense->activation);
    }

    Outcome packLookup(const Op& op, Rewriter& r) const {
        std::optional<QuantizedLookup> lookup;
        if (const auto* dequantize = op.as<DequantizeOp>()) {
            lookup = asQuantizedLookup(*dequantize, r);
        } else if (const auto* found = op.as<GatherOp>(); found && found->axis == 0) {
            if (const auto table = asIntegerMatrix(r[found->input])) {
                lookup = {*table, r[found->indices]};
            }
        }
        if (!lookup || isConstantExpression(lookup->indices)) {
            return std::nullopt;
        }
        const Expr indices = asIndexVector(lookup->indices);
        const auto rows = withPacked(lookup->table, r, [&](const IntegerMatrix::Packed& packed) {
            const auto found = lookUpPacked(packed.weight, indices, r);
            if (!found || !packed.offsets) {
                return found;
            }
            const Expr offsets = withOffsets(
                *packed.offsets, r,
                [&](const PackedWeightOp& table) { return lookUpPacked(table, indices, r); },
                [&](const Expr& table) { return gather(table, indices, 0); });
            return std::optional(inBlocks(*found, lookup->table) + unsqueeze(offsets, -1));
        });
        return rows ? Outcome(reshape(*rows, r.type().shape)) : std::nullopt;
    }

private:
    /// A kernel rounds unlike dynamic quantisation does, which only its speed makes up for.
    bool mayRoundAnew(const IntegerMatrix& weight) const {
        return chosen_ || weight.codes.size() > kFewElements;
    }

    static Expr inBlocks(const Expr& rows, const IntegerMatrix& matrix) {
        return reshape(rows, concatenated(withoutElement(rows.shape(), rows.rank() - 1),
                                          {matrix.scales.shape().back(), matrix.blockLength()}));
    }

    /// Offsets are a few steps at most, so 8 bits hold them to a small part of a step.
    template <class UsePacked, class UseFloats>
    static Expr withOffsets(const Constant& offsets, Rewriter& r, const UsePacked& usePacked,
                            const UseFloats& useFloats) {
        const auto result = isWorthPacking(offsets.shape())
                                ? usePacked(Encoder{offsets}.packed(WeightFormat::Int8))
                                : std::nullopt;
        return result ? *result : useFloats(r.constant(offsets));
    }

    /// A block's offset meets the sum of its inputs, which makes a second, much smaller product.
    std::optional<Expr> multiply(const Expr& x, const IntegerMatrix& weight, Rewriter& r) const {
        return withPacked(weight, r, [&](const IntegerMatrix::Packed& packed) {
            const auto product = multiplyPacked({.input = x}, packed.weight, r);
            if (!product || !packed.offsets) {
                return product;
            }
            const Expr sums = squeeze(reduce(ReduceKind::Sum, inBlocks(x, weight), {-1}), -1);
            const auto byKernel = [&](const PackedWeightOp& offsets) {
                return multiplyPacked({.input = sums}, offsets, r);
            };
            return std::optional(
                *product + withOffsets(*packed.offsets, r, byKernel, [&](const Expr& offsets) {
                    return exactProduct(sums, offsets);
                }));
        });
    }

    /// The offsets are no layer's weights, so `--weights` must not round them.
    static Expr exactProduct(const Expr& rows, const Expr& matrix) {
        Builder& b = rows.builder();
        if (b.origin()) {
            Origin origin = *b.origin();
            origin.learned = false;
            b.setOrigin(std::make_shared<const Origin>(std::move(origin)));
        }
        return b.add(DenseOp{.input = rows, .weight = matrix});
    }

    /// What `use` makes of the matrix with its own codes, unless the user wants fewer bits. Blocks
    /// that no format has are rounded to 8 bits, which loses as little as rounding the input does.
    template <class Use>
    std::optional<Expr> withPacked(const IntegerMatrix& matrix, Rewriter& r, const Use& use) const {
        const Ints& shape = matrix.codes.shape();
        if (!isWorthPacking(shape)) {
            return std::nullopt;
        }
        const auto rounded = [&](WeightFormat format) {
            const Encoder encoder{matrix.reals(), r.origin() ? r.origin()->node : "",
                                  chosen_ ? log_ : WeightLog()};
            return encoder.fits(format) ? use({encoder.packed(format)}) : std::nullopt;
        };
        const int bits = matrix.bits();
        const auto wanted =
            chosen_
                ? std::optional(SensitiveWeights().formatFor(matrix.codes, *chosen_, r.target()))
                : chosen_;
        const bool shrinks = wanted && bitsOf(*wanted) < bits;
        std::optional<Expr> result = shrinks ? rounded(*wanted) : std::nullopt;
        if (const auto format = kernelFormat(bits, r.target()); format && !result) {
            const auto packed = matrix.packed(*format);
            result = packed ? use(*packed) : std::nullopt;
        }
        const auto widest = kernelFormat(8, r.target());
        return result || !widest || !matrix.scalesFit(*widest) ? result : rounded(*widest);
    }

    std::optional<WeightFormat> chosen_;
    WeightLog log_;
};

Rule productRule(const Packer& packer) {
    return {"multiply-own-weights", Rounds,
            [packer](const Op& op, Rewriter& r) { return packer.packProduct(op, r); },
            RuleKind::Default};
}

Rule lookupRule(const Packer& packer) {
    return {"look-up-own-weights", Rounds,
            [packer](const Op& op, Rewriter& r) { return packer.packLookup(op, r); },
            RuleKind::Default};
}

template <OpRecord T>
bool has(const Graph& main) {
    bool found = false;
    forEachGraph(main, [&](const Graph& graph) {
        found = found ||
                std::ranges::any_of(graph.nodes, [](const Node& node) { return node.op.is<T>(); });
    });
    return found;
}

void warnOfSlowWeights(const Graph& graph, bool isChosen, const PassContext& context) {
    for (const Node& node : graph.nodes) {
        const auto* dense = node.op.as<DenseOp>();
        if (!dense || !isDequantized(dense->weight, graph) || isDequantized(dense->input, graph) ||
            !provablyLess(kFewElements, graph.type(dense->weight).elementCount())) {
            continue;
        }
        const std::string remedy =
            isChosen || dense->mayRoundInput
                ? fmt::format("{} has no kernel for its blocks", context.target.name)
                : fmt::format("--weights {} or {} gives it an integer kernel",
                              nameOf(*kernelFormat(8, context.target)),
                              nameOf(*kernelFormat(4, context.target)));
        context.diagnostics.add(Reason::SlowWeights,
                                "its quantised weights are multiplied as f32; " + remedy,
                                node.origin);
    }
}

} // namespace

Rules ownWeightRules() {
    const Packer packer(std::nullopt, {});
    return {productRule(packer), lookupRule(packer)};
}

Graph packOwnWeights(Graph graph, const PassContext& context) {
    const checkers::Target& target = context.target;
    // An accelerator needs the model's own integer types, and no kernel on floats.
    if (!kernelFormat(4, target) || !kernelFormat(8, target) || context.placement ||
        context.options.fullInteger || !has<DequantizeOp>(graph)) {
        return graph;
    }
    const WeightFormat format = context.options.weights;
    const bool isChosen = kernelFormat(bitsOf(format), target) == format;
    const Packer packer(isChosen ? std::optional(format) : std::nullopt,
                        context.weightLog ? *context.weightLog : WeightLog());
    graph = applyRules(std::move(graph), {productRule(packer)}, context);
    // Packing rounds the scales of a table, which is no loss next to layers that round their
    // inputs.
    if (isChosen || has<PackedWeightOp>(graph)) {
        graph = applyRules(std::move(graph), {lookupRule(packer)}, context);
    }
    if (context.allows(productRule(packer))) {
        forEachGraph(graph, [&](const Graph& part) { warnOfSlowWeights(part, isChosen, context); });
    }
    return graph;
}

} // namespace circlet::passes
