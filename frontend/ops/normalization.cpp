// Normalisation layers.
#include "frontend/catalog/importers.h"
#include "frontend/ops/precision.h"
#include "ir/ops/network.h"

#include <algorithm>

namespace circlet::frontend {
namespace {

struct Moments {
    Expr mean;
    Expr centered;
    Expr variance;
};

Moments momentsOf(const Expr& x, const Ints& axes) {
    const Expr mean = reduce(ReduceKind::Mean, x, axes);
    const Expr centered = x - mean;
    return {mean, centered, reduce(ReduceKind::Mean, centered * centered, axes)};
}

struct Standardized {
    Expr values;
    Expr mean;
    Expr inverseDeviation;
};

Standardized standardize(const Expr& x, const Ints& axes, double epsilon) {
    const auto [mean, centered, variance] = momentsOf(x, axes);
    const Expr inverseDeviation = rsqrt(variance + epsilon);
    return {centered * inverseDeviation, mean, inverseDeviation};
}

Expr perChannel(const Expr& vector, const Expr& like) {
    return alongAxis(cast(vector, like.dtype()), std::min(1, like.rank() - 1), like.rank());
}

/// Normalises with the batch's own statistics, and gives the running ones after it as well.
Results normalizeInTraining(OnnxNode& node, const Expr& x, const Exprs& parameters, bool spatial) {
    const Ints axes = spatial && x.rank() > 1 ? withoutElement(range(0, x.rank()), 1) : Ints{0};
    const Moments batch = momentsOf(x, axes);
    const Expr scale = parameters[0] * rsqrt(batch.variance + node.real("epsilon", 1e-5F));
    const double momentum = node.real("momentum", 0.9F);
    const auto running = [&](int position, const Expr& current) {
        const Expr before = node.input(position);
        const Expr kept = parameters[position - 1] * momentum;
        return cast(reshape(kept + current * (1 - momentum), before.shape()), before.dtype());
    };
    return Exprs{cast(batch.centered * scale + parameters[1], node.input(0).dtype()),
                 running(3, batch.mean), running(4, batch.variance)};
}

Results importBatchNormalization(OnnxNode& node) {
    const Expr x = widened(node.input(0));
    require(x.rank() >= 1 && node.inputCount() == 5, "expected a batch and four parameters");
    node.ignore("is_test");
    // Unless it is spatial, each element of a sample has parameters of its own.
    const bool spatial = node.flag("spatial", true);
    Exprs parameters;
    for (int position = 1; position < node.inputCount(); ++position) {
        const Expr given = node.input(position);
        parameters.push_back(spatial || given.rank() == 1 ? perChannel(given, x)
                                                          : cast(given, x.dtype()));
    }
    if (node.flag("training_mode", node.wantsOutput(1))) {
        return normalizeInTraining(node, x, parameters, spatial);
    }
    node.ignore("momentum");
    const Expr scale = parameters[0] / sqrt(parameters[3] + node.real("epsilon", 1e-5F));
    const Expr shift = parameters[1] - parameters[2] * scale;
    return cast(x * scale + shift, node.input(0).dtype());
}

Expr scaleAndShift(OnnxNode& node, const Expr& x) {
    const Expr scaled = x * perChannel(node.input(1), x);
    return cast(scaled + perChannel(node.input(2), x), node.input(0).dtype());
}

Results importInstanceNormalization(OnnxNode& node) {
    const Expr x = widened(node.input(0));
    require(x.rank() >= 3, "expected an image, not {}", x.type());
    return scaleAndShift(node,
                         standardize(x, range(2, x.rank()), node.real("epsilon", 1e-5F)).values);
}

Results importGroupNormalization(OnnxNode& node) {
    node.ignore("stash_type");
    const Expr x = widened(node.input(0));
    const std::int64_t groups = node.integer("num_groups");
    require(x.rank() >= 2 && groups > 0 && !provablyDifferent(floorMod(x.dim(1), groups), 0),
            "{} groups do not divide the channels of {}", groups, x.type());
    const Dim groupSize = floorDiv(x.dim(1), groups) * product(x.shape(), 2, x.rank());
    const Expr grouped = reshape(x, {x.dim(0), groups, groupSize});
    const Expr standard = standardize(grouped, {2}, node.real("epsilon", 1e-5F)).values;
    // Before opset 21, the scale and the bias are for whole groups.
    return node.opset() < 21 ? reshape(scaleAndShift(node, standard), x.shape())
                             : scaleAndShift(node, reshape(standard, x.shape()));
}

Results importLayerNormalization(OnnxNode& node) {
    node.ignore("stash_type");
    const Expr x = node.input(0);
    const Ints axes = range(node.axis("axis", x.rank(), -1), x.rank());
    const Standardized standard = standardize(widened(x), axes, node.real("epsilon", 1e-5F));
    const Expr scaled = cast(standard.values, x.dtype()) * node.input(1);
    return Exprs{node.hasInput(2) ? scaled + node.input(2) : scaled,
                 cast(standard.mean, DType::F32), cast(standard.inverseDeviation, DType::F32)};
}

Results importRmsNormalization(OnnxNode& node) {
    node.ignore("stash_type");
    const Expr x = widened(node.input(0));
    const Expr scale = node.input(1);
    const Expr meanSquare =
        reduce(ReduceKind::Mean, x * x, range(node.axis("axis", x.rank(), -1), x.rank()));
    return cast(x * rsqrt(meanSquare + node.real("epsilon", 1e-5F)), scale.dtype()) * scale;
}

Results importMeanVarianceNormalization(OnnxNode& node) {
    constexpr double kEpsilon = 1e-9;
    const Expr x = node.input(0);
    const Moments moments = momentsOf(widened(x), node.integers("axes", Ints{0, 2, 3}));
    return cast(moments.centered / (sqrt(moments.variance) + kEpsilon), x.dtype());
}

Results importLpNormalization(OnnxNode& node) {
    const Expr x = widened(node.input(0));
    const Ints axes{node.axis("axis", x.rank(), -1)};
    const std::int64_t order = node.integer("p", 2);
    require(order == 1 || order == 2, "p must be 1 or 2, not {}", order);
    const Expr norm = order == 1 ? reduce(ReduceKind::Sum, abs(x), axes)
                                 : sqrt(reduce(ReduceKind::Sum, x * x, axes));
    return cast(x / where(equal(norm, 0), 1, norm), node.input(0).dtype());
}

Results importLocalResponseNormalization(OnnxNode& node) {
    const Expr x = widened(node.input(0));
    const std::int64_t size = node.integer("size");
    require(x.rank() >= 2 && size > 0, "expected an image and a positive size");
    // The channels take the place of a spatial axis, so that a pool slides along them.
    const Expr squares = reshape(x * x, {x.dim(0), x.dim(1), product(x.shape(), 2, x.rank())});
    const Expr padded = pad(squares, {0, (size - 1) / 2, 0}, {0, size / 2, 0}, 0);
    const Expr means =
        reshape(node.builder().add(PoolOp{PoolKind::Average, padded, {size}, {1}, {1}, {0}, {0}}),
                x.shape());
    const Expr base = means * node.real("alpha", 1e-4F) + node.real("bias", 1);
    return cast(x * binary(BinaryKind::Pow, base, -node.real("beta", 0.75)), node.input(0).dtype());
}

} // namespace

Importers normalizationImporters() {
    return {
        {"BatchNormalization", 1, importBatchNormalization},
        {"GroupNormalization", 18, importGroupNormalization},
        {"InstanceNormalization", 1, importInstanceNormalization},
        {"LRN", 1, importLocalResponseNormalization},
        {"LayerNormalization", 17, importLayerNormalization},
        {"LpNormalization", 1, importLpNormalization},
        limited({"MeanVarianceNormalization", 9, importMeanVarianceNormalization}, "No epsilon."),
        {"RMSNormalization", 23, importRmsNormalization},
    };
}

} // namespace circlet::frontend
