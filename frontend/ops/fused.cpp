// The fused float ops of onnxruntime's optimiser, other than attention.
#include "frontend/ops/precision.h"
#include "frontend/ops/quantized/quantization.h"

#include <cstdint>
#include <functional>

namespace circlet::frontend {
namespace {

/// Reads the node as the standard op `op`, whose inputs and attributes it shares.
Results importAs(std::string_view op, OnnxNode& node) {
    constexpr std::int64_t kOpset = 23;
    return findImporter("", op, kOpset)->import(node);
}

Expr plusInput(const Expr& x, OnnxNode& node, int position) {
    return node.hasInput(position) ? x + cast(node.input(position), x.dtype()) : x;
}

template <UnaryKind Kind>
Results importBiasGelu(OnnxNode& node) {
    return unary(Kind, plusInput(node.input(0), node, 1));
}

Results importQuickGelu(OnnxNode& node) {
    const Expr x = node.input(0);
    return x * sigmoid(x * node.real("alpha", 1.702F));
}

Results importFusedMatMul(OnnxNode& node) {
    const auto operand = [&](int position, std::string_view batch, std::string_view matrix) {
        const Expr given = node.input(position);
        const Expr x = node.flag(batch) ? moveAxis(given, 0, -2) : given;
        return node.flag(matrix) && x.rank() > 1 ? moveAxis(x, -1, -2) : x;
    };
    const Expr a = operand(0, "transBatchA", "transA");
    return matmul(a, operand(1, "transBatchB", "transB")) * node.real("alpha", 1);
}

Expr activated(OnnxNode& node, const Expr& x, const std::vector<double>& parameters) {
    const std::string name = node.text("activation", "");
    const auto parameter = [&](std::size_t index) {
        require(index < parameters.size(), "{} lacks a parameter", name);
        return parameters[index];
    };
    using Formula = std::function<Expr()>;
    return node.choice<Formula>(
        "activation",
        {{"", [&] { return x; }},
         {"Relu", [&] { return relu(x); }},
         {"Tanh", [&] { return tanh(x); }},
         {"Sigmoid", [&] { return sigmoid(x); }},
         {"LeakyRelu", [&] { return binary(BinaryKind::PRelu, x, parameter(0)); }},
         {"Clip", [&] { return clamp(x, parameter(0), parameter(1)); }},
         {"HardSigmoid", [&] { return clamp(x * parameter(0) + parameter(1), 0, 1); }}})();
}

Results importFusedGemm(OnnxNode& node) {
    std::vector<double> parameters;
    for (const std::string_view name : {"activation_alpha", "activation_beta"}) {
        if (node.has(name)) {
            parameters.push_back(node.real(name));
        }
    }
    return activated(node, importAs("Gemm", node).values.front(), parameters);
}

Results importFusedConv(OnnxNode& node) {
    const Expr sum = plusInput(importAs("Conv", node).values.front(), node, 3);
    return activated(node, sum, node.reals("activation_params", std::vector<double>{}));
}

/// Normalises the last axis. The simplified form does not subtract the mean.
Expr normalized(OnnxNode& node, const Expr& given, const Expr& weight, bool simplified = false) {
    const Expr x = widened(given);
    const Expr centered = simplified ? x : x - reduce(ReduceKind::Mean, x, {-1});
    const Expr variance = reduce(ReduceKind::Mean, centered * centered, {-1});
    const Expr standard = centered * rsqrt(variance + node.real("epsilon", 1e-12F));
    return cast(standard, weight.dtype()) * weight;
}

template <bool Simplified>
Results importSkipLayerNormalization(OnnxNode& node) {
    if (node.wantsOutput(1) || node.wantsOutput(2)) {
        fail(Reason::UnsupportedOutput, "the statistics are for training, and not supported");
    }
    const Expr sum = plusInput(node.input(0), node, Simplified ? 3 : 4) + node.input(1);
    const Expr scaled = normalized(node, sum, node.input(2), Simplified);
    const Expr y = Simplified ? scaled : plusInput(scaled, node, 3);
    return Exprs{y, sum, sum, sum}; // The two in the middle stand in for the statistics.
}

/// `parameter(position)` gives the real values of the table or vector at an input position.
Results embedAndNormalize(OnnxNode& node, const std::function<Expr(int)>& parameter,
                          const std::optional<Expr>& positions) {
    const Expr tokens = node.input(0);
    require(tokens.rank() == 2, "expected [batch, sequence], not {}", tokens.type());
    Builder& b = node.builder();
    const Expr words = gather(parameter(2), tokens, 0);
    Expr sum =
        words + gather(parameter(3), positions.value_or(iota(b, DType::I32, tokens.dim(1))), 0);
    if (node.hasInput(1)) {
        sum = sum + gather(parameter(4), node.input(1), 0);
    }
    const Expr scaled = normalized(node, sum, parameter(5));
    const Expr lengths =
        node.hasInput(7)
            ? squeeze(reduce(ReduceKind::Sum, cast(equal(node.input(7), 1), DType::I32), {1}), 1)
            : filled(b, DType::I32, {tokens.dim(0)}, 0);
    return Exprs{scaled + parameter(6), lengths, sum};
}

Results importEmbedLayerNormalization(OnnxNode& node) {
    node.ignore("mask_index_type"); // It only says whether the second output is of any use.
    return embedAndNormalize(
        node, [&](int position) { return node.input(position); }, node.optionalInput(8));
}

Results importQEmbedLayerNormalization(OnnxNode& node) {
    const auto dequantized = [&](int position) {
        return quantizedInput(node, position, position + 6, position + 11).reals();
    };
    return embedAndNormalize(node, dequantized, std::nullopt);
}

constexpr std::string_view kNoStatistics = "No mean or variance among the outputs.";

} // namespace

Importers fusedImporters() {
    return {
        // onnxruntime has these two in the standard domain, from its first opset on.
        {"LayerNormalization", 1,
         [](OnnxNode& node) { return importAs("LayerNormalization", node); }},
        {"SimplifiedLayerNormalization", 1,
         [](OnnxNode& node) { return importAs("RMSNormalization", node); }},
        {"BiasGelu", 1, importBiasGelu<UnaryKind::Gelu>, kMicrosoftDomain},
        layer({"EmbedLayerNormalization", 1, importEmbedLayerNormalization, kMicrosoftDomain}),
        {"FastGelu", 1, importBiasGelu<UnaryKind::GeluTanh>, kMicrosoftDomain},
        layer({"FusedConv", 1, importFusedConv, kMicrosoftDomain}),
        layer({"FusedGemm", 1, importFusedGemm, kMicrosoftDomain}),
        layer({"FusedMatMul", 1, importFusedMatMul, kMicrosoftDomain}),
        {"Gelu", 1, importBiasGelu<UnaryKind::Gelu>, kMicrosoftDomain},
        {"QEmbedLayerNormalization", 1, importQEmbedLayerNormalization, kMicrosoftDomain},
        {"QuickGelu", 1, importQuickGelu, kMicrosoftDomain},
        limited(
            {"SkipLayerNormalization", 1, importSkipLayerNormalization<false>, kMicrosoftDomain},
            kNoStatistics),
        limited({"SkipSimplifiedLayerNormalization", 1, importSkipLayerNormalization<true>,
                 kMicrosoftDomain},
                kNoStatistics),
    };
}

} // namespace circlet::frontend
