// Support vector machines, as libsvm stores them.
#include "frontend/ops/ml/ml.h"
#include "ir/build/control_flow.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace circlet::frontend {
namespace {

enum class SvmKernel : std::uint8_t { Linear, Polynomial, Radial, Sigmoid };

/// Up to this exponent of the radial kernel, the rounding of a square stays below 1e-5 of it.
constexpr double kMaxExpandedExponent = 64;
/// The one-against-one scheme grows with the square of the number of classes.
constexpr std::int64_t kMaxClasses = 256;

Expr dotProducts(const Expr& x, const Expr& vectors) {
    return matmul(x, transpose(vectors, {{1, 0}}));
}

/// As |x|^2 - 2 x.v + |v|^2, a matrix product, unless too many digits would cancel.
Expr squaredDistances(const Expr& x, const Expr& vectors, double gamma) {
    const Expr origin = slice(vectors, 0, 0, 1);
    const Expr moved = vectors - origin;
    const std::vector<double> coordinates = moved.constant()->reals();
    std::vector<double> squares(vectors.dim(0).value());
    for (std::size_t index = 0; index < coordinates.size(); ++index) {
        squares[index / vectors.dim(1).value()] += coordinates[index] * coordinates[index];
    }
    if (gamma * std::ranges::max(squares) > kMaxExpandedExponent) {
        const Expr differences = unsqueeze(x, 1) - vectors;
        return squeeze(reduce(ReduceKind::Sum, differences * differences, {2}), 2);
    }
    const Expr samples = x - origin;
    const Expr partial = dotProducts(samples, moved * -2) + x.builder().reals(DType::F32, squares);
    return partial + reduce(ReduceKind::Sum, samples * samples, {1});
}

/// [samples, count]: the kernel of each sample and each support vector.
Expr kernelValues(OnnxNode& node, std::int64_t count) {
    const auto kernel = node.choice<SvmKernel>("kernel_type", {{"LINEAR", SvmKernel::Linear},
                                                               {"POLY", SvmKernel::Polynomial},
                                                               {"RBF", SvmKernel::Radial},
                                                               {"SIGMOID", SvmKernel::Sigmoid}});
    const std::vector<double> parameters = node.reals("kernel_params", std::vector<double>(3));
    const std::vector<double> coordinates = node.reals("support_vectors");
    require(parameters.size() == 3, "expected three kernel parameters");
    require(count > 0 && std::ssize(coordinates) % count == 0,
            "{} numbers do not make {} support vectors", coordinates.size(), count);
    const double gamma = parameters[0];

    const Expr x = asSamples(cast(node.input(0), DType::F32));
    const Expr vectors = matrixOf(node.builder(), coordinates, std::ssize(coordinates) / count);
    if (kernel == SvmKernel::Radial) {
        return exp(squaredDistances(x, vectors, gamma) * -gamma);
    }
    const Expr products = dotProducts(x, vectors);
    if (kernel == SvmKernel::Linear) {
        return products;
    }
    const Expr affine = products * gamma + parameters[1];
    return kernel == SvmKernel::Sigmoid ? tanh(affine)
                                        : binary(BinaryKind::Pow, affine, parameters[2]);
}

void requireNoTransform(OnnxNode& node) {
    if (transformAttribute(node) != Transform::None) {
        fail(Reason::UnsupportedAttribute, "runtimes disagree on a post_transform of one score");
    }
}

Results importSvmRegressor(OnnxNode& node) {
    Builder& b = node.builder();
    requireNoTransform(node);
    const std::int64_t count = node.integer("n_supports", 0);
    if (count == 0) {
        node.ignore("kernel_type");
        node.ignore("kernel_params");
    }
    const Expr x =
        count != 0 ? kernelValues(node, count) : asSamples(cast(node.input(0), DType::F32));
    const Expr sum = matmul(x, matrixOf(b, node.reals("coefficients"), 1));
    const Expr score = sum + reshape(b.reals(DType::F32, node.reals("rho")), {});
    return node.flag("one_class") ? cast(less(0, score), DType::F32) * 2 - 1 : score;
}

/// The classes that each decision is between, in the order of the model's attributes.
using Pairs = std::vector<std::pair<std::int64_t, std::int64_t>>;

Pairs pairsOf(std::int64_t classes) {
    Pairs pairs;
    for (std::int64_t first = 0; first < classes; ++first) {
        for (std::int64_t second = first + 1; second < classes; ++second) {
            pairs.emplace_back(first, second);
        }
    }
    return pairs;
}

/// [samples, pairs], positive in favour of the first class. A class's vectors have one row of
/// coefficients for each other class.
Expr decisions(OnnxNode& node, std::int64_t classes) {
    const Ints counts = node.integers("vectors_per_class", Ints{});
    if (counts.empty()) {
        fail(Reason::UnsupportedAttribute, "without support vectors, export a LinearClassifier");
    }
    const std::vector<double> coefficients = node.reals("coefficients");
    require(std::ssize(counts) == classes && std::ranges::min(counts) >= 0 &&
                std::ranges::max(counts) <= std::ssize(coefficients),
            "expected a number of vectors for each class");
    const std::int64_t total = std::reduce(counts.begin(), counts.end());
    require(std::ssize(coefficients) == total * (classes - 1),
            "the coefficients do not fit the support vectors");

    const Expr kernels = kernelValues(node, total);
    const Expr rows = matrixOf(node.builder(), coefficients, total);
    Exprs parts;
    std::int64_t begin = 0;
    for (const std::int64_t count : counts) {
        parts.push_back(dotProducts(slice(kernels, 1, begin, count), slice(rows, 1, begin, count)));
        begin += count;
    }
    Ints ofFirst;
    Ints ofSecond;
    for (const auto& [first, second] : pairsOf(classes)) {
        ofFirst.push_back((first * (classes - 1)) + second - 1);
        ofSecond.push_back((second * (classes - 1)) + first);
    }
    Builder& b = node.builder();
    const Expr sums = concat(parts, 1);
    const Expr firsts = gather(sums, b.integers(DType::I32, ofFirst), 1);
    const Expr both = firsts + gather(sums, b.integers(DType::I32, ofSecond), 1);
    return both + b.reals(DType::F32, node.reals("rho"));
}

/// [samples, i, j]: the share of class i against class j, from the shares of each pair's first.
Expr sharesBetweenClasses(const Expr& firstShares, std::int64_t classes) {
    const Pairs pairs = pairsOf(classes);
    Ints sources(classes * classes, 2 * std::ssize(pairs));
    for (std::int64_t index = 0; index < std::ssize(pairs); ++index) {
        const auto [first, second] = pairs[index];
        sources[(first * classes) + second] = index;
        sources[(second * classes) + first] = std::ssize(pairs) + index;
    }
    const Expr shares = pad(concat({firstShares, 1 - firstShares}, 1), {0, 0}, {0, 1}, 0);
    const Expr indices = firstShares.builder().integers(DType::I32, sources);
    return gather(shares, reshape(indices, {classes, classes}), 1);
}

/// The probabilities p that agree best with the shares, by the iteration of Wu, Lin and Weng that
/// minimises p'Qp. It stops early, so the steps themselves are part of the result.
Expr coupledProbabilities(const Expr& shares) {
    constexpr int kMaxSweeps = 100;
    Builder& b = shares.builder();
    const std::int64_t classes = shares.dim(1).value();
    const double tolerance = 0.005 / static_cast<double>(classes);
    const Expr numbers = b.integers(DType::I32, range(0, classes));
    const Expr diagonal = reduce(ReduceKind::Sum, shares * shares, {1});
    const Expr identity = cast(equal(unsqueeze(numbers, 1), numbers), DType::F32);
    const Expr q = diagonal * identity - shares * moveAxis(shares, 1, 2);

    // All of these are [samples, 1, classes].
    const auto residual = [&](const Expr& p) {
        const Expr qp = matmul(p, q);
        return reduce(ReduceKind::Sum, p * qp, {2}) - qp;
    };
    const auto unsettled = [&](const Expr& p) {
        return lessEqual(tolerance, reduce(ReduceKind::Max, abs(residual(p)), {2}));
    };
    const auto goesOn = [&](const Exprs& state) {
        const Expr any = reshape(reduce(ReduceKind::Any, unsettled(state[0]), {0}), {});
        return logicalAnd(any, less(state[1], kMaxSweeps));
    };
    const auto sweep = [&](const Exprs& state) {
        Expr p = state[0];
        const Expr rate = cast(unsettled(p), DType::F32) / diagonal;
        for (std::int64_t index = 0; index < classes; ++index) {
            const Expr step = residual(p) * (rate * slice(identity, 0, index, 1));
            p = (p + step) / (reduce(ReduceKind::Sum, step, {2}) + 1);
        }
        return Exprs{p, state[1] + 1};
    };
    const Expr even = filled(b, DType::F32, diagonal.shape(), 1 / static_cast<double>(classes));
    return squeeze(buildWhile({even, b.size(DType::I32, 0)}, goesOn, sweep).front(), 1);
}

Expr classScores(OnnxNode& node, const Expr& decided, std::int64_t classes) {
    constexpr double kLeastShare = 1e-7;
    const std::vector<double> slopes = node.reals("prob_a", std::vector<double>{});
    const std::vector<double> offsets = node.reals("prob_b", std::vector<double>{});
    if (slopes.empty() && classes == 2) {
        requireNoTransform(node);
        return concat({-decided, decided}, 1);
    }
    if (slopes.empty()) {
        return decided;
    }
    Builder& b = node.builder();
    const Expr scaled = decided * -b.reals(DType::F32, slopes);
    const Expr shares =
        clamp(sigmoid(scaled - b.reals(DType::F32, offsets)), kLeastShare, 1 - kLeastShare);
    return coupledProbabilities(sharesBetweenClasses(shares, classes));
}

Results importSvmClassifier(OnnxNode& node) {
    const Ints labels = classLabels(node, "classlabels_ints");
    const std::int64_t classes = std::ssize(labels);
    require(classes >= 2, "expected two classes or more");
    if (classes > kMaxClasses) {
        fail(Reason::LimitExceeded, "there are more than {} classes", kMaxClasses);
    }
    const Expr decided = decisions(node, classes);
    const Expr wins = sharesBetweenClasses(cast(less(0, decided), DType::F32), classes);
    const Expr votes = squeeze(reduce(ReduceKind::Sum, wins, {2}), 2);
    return Exprs{labelOfGreatest(votes, labels),
                 transformed(classScores(node, decided, classes), transformAttribute(node))};
}

} // namespace

Importers supportVectorImporters() {
    return {
        limited({"SVMClassifier", 1, importSvmClassifier, kMlDomain},
                "Integer labels only, 256 at most."),
        {"SVMRegressor", 1, importSvmRegressor, kMlDomain},
    };
}

} // namespace circlet::frontend
