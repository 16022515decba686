// Random ops, in terms of uniform draws.
#include "ir/ops/random.h"
#include "frontend/catalog/importers.h"
#include "frontend/interface/onnx_types.h"
#include "ir/algorithms/scan.h"

#include <algorithm>
#include <numbers>

namespace circlet::frontend {
namespace {

class Noise {
public:
    /// Nodes without a seed get different noise through their names.
    explicit Noise(OnnxNode& node) : b_(node.builder()) {
        if (node.has("seed")) {
            key_.add(node.real("seed"));
        } else {
            key_.add(b_.origin()->node).add(b_.origin()->position);
        }
    }

    /// In f32, strictly between 0 and 1.
    Expr uniform(const Shape& shape) {
        RandomOp op{.count = product(shape), .instance = b_.origin()->position};
        std::generate_n(std::back_inserter(op.keys), RandomOp::kKeyCount,
                        [&] { return nextKey(); });
        return reshape(b_.add(op) + (0.5 / RandomOp::kLevels), shape);
    }

    /// By the Box-Muller transform.
    Expr normal(const Shape& shape) {
        const Expr radius = sqrt(log(uniform(shape)) * -2);
        return radius * unary(UnaryKind::Cos, uniform(shape) * (2 * std::numbers::pi));
    }

private:
    std::int64_t nextKey() {
        constexpr std::int64_t kModulus = RandomOp::kModulus;
        return static_cast<std::int64_t>(key_.add(kModulus).low % (kModulus - 1)) + 1;
    }

    Builder& b_;
    Digest key_;
};

DType resultType(OnnxNode& node, DType fallback) {
    return toDType(node.integer("dtype", toOnnxType(fallback)));
}

Expr drawUniform(OnnxNode& node, const Shape& shape) {
    const double low = node.real("low", 0);
    return Noise(node).uniform(shape) * (node.real("high", 1) - low) + low;
}

Expr drawNormal(OnnxNode& node, const Shape& shape) {
    return Noise(node).normal(shape) * node.real("scale", 1) + node.real("mean", 0);
}

template <auto Draw>
Results importRandom(OnnxNode& node) {
    const Ints shape = node.integers("shape");
    require(std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; }),
            "a size is negative");
    return cast(Draw(node, toDims(shape)), resultType(node, DType::F32));
}

template <auto Draw>
Results importRandomLike(OnnxNode& node) {
    const Type like = node.input(0).type();
    return cast(Draw(node, like.shape), resultType(node, like.dtype));
}

Results importBernoulli(OnnxNode& node) {
    const Expr chances = node.input(0);
    const Expr draws = Noise(node).uniform(chances.shape());
    return cast(less(draws, cast(chances, DType::F32)), resultType(node, chances.dtype()));
}

Results importMultinomial(OnnxNode& node) {
    const Expr logits = cast(node.input(0), DType::F32);
    const std::int64_t samples = node.integer("sample_size", 1);
    require(logits.rank() == 2 && samples > 0, "cannot draw {} samples from {}", samples,
            logits.type());
    // A sample's class is the number of classes whose running total lies below its draw.
    const Expr totals = unsqueeze(cumulativeSum(softmax(logits, 1), 1), 1);
    const Expr whole = slice(totals, 2, logits.dim(1) - 1, 1);
    const Expr draws = Noise(node).uniform({logits.dim(0), samples, 1}) * whole;
    const Expr classes = reduce(ReduceKind::Sum, cast(less(totals, draws), DType::I32), {2});
    return cast(squeeze(classes, 2), resultType(node, DType::I32));
}

constexpr std::string_view kSeeded =
    "Except on litert, needs --seed-input or --allow seeded-random.";

} // namespace

Importers randomImporters() {
    return {
        limited({"Bernoulli", 15, importBernoulli}, kSeeded),
        limited({"Multinomial", 7, importMultinomial}, kSeeded),
        limited({"RandomNormal", 1, importRandom<drawNormal>}, kSeeded),
        limited({"RandomNormalLike", 1, importRandomLike<drawNormal>}, kSeeded),
        limited({"RandomUniform", 1, importRandom<drawUniform>}, kSeeded),
        limited({"RandomUniformLike", 1, importRandomLike<drawUniform>}, kSeeded),
    };
}

} // namespace circlet::frontend
