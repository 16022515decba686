#include "frontend/ops/recurrent_activations.h"

#include "frontend/ops/activation.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <utility>

namespace circlet::frontend {
namespace {

struct NamedFunction {
    std::string_view name;
    Expr (*apply)(const Expr& x, double alpha, double beta);
    // The defaults of the parameters that it takes.
    std::optional<double> alpha;
    std::optional<double> beta;
};

constexpr auto kFunctions = std::to_array<NamedFunction>({
    {"Relu", [](const Expr& x, double, double) { return relu(x); }},
    {"Tanh", [](const Expr& x, double, double) { return tanh(x); }},
    {"Sigmoid", [](const Expr& x, double, double) { return sigmoid(x); }},
    {"Affine", [](const Expr& x, double alpha, double beta) { return x * alpha + beta; }, 1, 0},
    {"LeakyRelu",
     [](const Expr& x, double alpha, double) { return binary(BinaryKind::PRelu, x, alpha); }, 0.01},
    {"ThresholdedRelu",
     [](const Expr& x, double alpha, double) { return where(less(alpha, x), x, 0); }, 1},
    {"ScaledTanh", [](const Expr& x, double alpha, double beta) { return tanh(x * beta) * alpha; },
     1, 1},
    {"HardSigmoid",
     [](const Expr& x, double alpha, double beta) { return clamp(x * alpha + beta, 0, 1); }, 0.2,
     0.5},
    {"Elu", [](const Expr& x, double alpha, double) { return elu(x, alpha); }, 1},
    {"Softsign", [](const Expr& x, double, double) { return x / (abs(x) + 1); }},
    {"Softplus", [](const Expr& x, double, double) { return softplus(x); }},
});

const NamedFunction& functionNamed(std::string_view name) {
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    for (const NamedFunction& function : kFunctions) {
        if (std::ranges::equal(function.name, name, {}, lower, lower)) {
            return function;
        }
    }
    fail(Reason::UnsupportedAttribute, "the activation '{}' is not supported", name);
}

/// A list of values that only the functions with such a parameter take from.
class Parameters {
public:
    explicit Parameters(std::vector<double> values) : values_(std::move(values)) {}

    double take(const std::optional<double>& fallback) {
        return fallback && next_ < values_.size() ? values_[next_++] : fallback.value_or(0);
    }

private:
    std::vector<double> values_;
    std::size_t next_ = 0;
};

} // namespace

std::vector<GateFunction> readActivations(OnnxNode& node, const std::vector<std::string>& defaults,
                                          int directionCount) {
    const auto names = node.texts("activations", concatenated(defaults, defaults));
    const std::size_t count = defaults.size() * directionCount;
    require(names.size() >= count, "expected {} activations, not {}", count, names.size());
    Parameters alphas(node.reals("activation_alpha", std::vector<double>{}));
    Parameters betas(node.reals("activation_beta", std::vector<double>{}));

    std::vector<GateFunction> functions;
    for (std::size_t index = 0; index < count; ++index) {
        const NamedFunction& function = functionNamed(names[index]);
        const double alpha = alphas.take(function.alpha);
        const double beta = betas.take(function.beta);
        functions.emplace_back(
            [apply = function.apply, alpha, beta](const Expr& x) { return apply(x, alpha, beta); });
    }
    return functions;
}

} // namespace circlet::frontend
